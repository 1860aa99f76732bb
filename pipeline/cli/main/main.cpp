#include <csignal>

#include "pipeline/cli/command.h"

int main(int argc, char** argv) try {
  std::signal(SIGXFSZ, SIG_IGN);  // a file size limit is then a write error with a message
  return dumpdiff::RunCommandLine(argc, argv);
} catch (const std::exception& error) {
  return dumpdiff::Complain(error.what());
}
