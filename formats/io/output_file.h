#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "formats/io/descriptor.h"

namespace dumpdiff {

// A file being written. Results that cannot be written end the whole run, so everything here throws std::system_error.
class OutputFile {
 public:
  // Creates or empties the file.
  explicit OutputFile(std::string path);

  void Write(std::string_view bytes);
  void WriteAt(uint64_t position, std::string_view bytes);
  // New bytes are zeros, and take no disk space where the file system allows.
  void Resize(uint64_t size);
  // Reports what a network file system finds out only now.
  void Close();

  uint64_t BytesWritten() const { return written_; }

 private:
  std::string path_;
  Descriptor descriptor_;
  uint64_t written_ = 0;
};

void WriteFile(const std::string& path, std::string_view bytes);

using TextSink = std::function<void(std::string_view)>;

// For a text that is too long to be held whole. `produce` hands it over in pieces.
void WriteFileInPieces(const std::string& path, const std::function<void(const TextSink&)>& produce);

// Writes beside `path` and then renames, so that `path` is never partial.
void ReplaceFile(const std::string& path, std::string_view bytes);

// Lets the disk begin on what was written to a file, without waiting for it. This one never fails.
void BeginWriteback(const std::string& path);

// With its parents.
void CreateFolder(const std::string& path);

// Throws for the current errno value: "cannot <action> <path>: <cause>".
[[noreturn]] void ThrowWriteError(std::string_view action, const std::string& path);

}  // namespace dumpdiff
