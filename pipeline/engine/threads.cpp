#include <pthread.h>
#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/task_arena.h>

#include <mutex>

#include "formats/io/cpu_quota.h"
#include "pipeline/engine/flow.h"

namespace dumpdiff {
namespace {

// oneTBB aborts the process if it cannot start a worker, so the threads are tried first. Each waits for the others,
// since the limits are on those that live at once.
int StartableThreads(int wanted) {
  std::mutex all_tried;
  const auto wait = [](void* gate) -> void* {
    const std::lock_guard passing(*static_cast<std::mutex*>(gate));
    return nullptr;
  };
  std::vector<pthread_t> started;
  started.reserve(wanted);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, tbb::global_control::active_value(tbb::global_control::thread_stack_size));
  all_tried.lock();
  for (pthread_t thread;
       std::ssize(started) + 1 < wanted && pthread_create(&thread, &attributes, wait, &all_tried) == 0;) {
    started.push_back(thread);
  }
  all_tried.unlock();
  for (const pthread_t thread : started) pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  // At a limit, most of what it allows is left to the job's memory and to other processes.
  constexpr int kShareAtALimit = 16;
  return std::ssize(started) + 1 == wanted ? wanted : 1 + static_cast<int>(started.size()) / kShareAtALimit;
}

}  // namespace

void WithThreads(int threads, const std::function<void()>& work) {
  const int cores = tbb::info::default_concurrency();
  static const std::optional<int> kQuota = CoresOfQuota();
  const int count = StartableThreads(threads > 0 ? threads : std::min(cores, kQuota.value_or(cores)));
  if (threads == 0 && count == cores) return work();
  const tbb::global_control allowed(tbb::global_control::max_allowed_parallelism, count);
  tbb::task_arena(count).execute(work);
}

}  // namespace dumpdiff
