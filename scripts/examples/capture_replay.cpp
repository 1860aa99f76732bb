// Records a model that is captured once, then updated and replayed, as with Ascend's ACL runtime. A TBB graph stands in
// for the device, and the comments name the ACL call that each step stands for.
//
//   capture_replay recording
//   dumpdiff diff recording/execution_0.safetensors recording/execution_2.safetensors --rule exact   # a replay
//   dumpdiff diff recording/execution_0.safetensors recording/execution_1.safetensors                # the update
#include <dumpdiff/dumpdiff.h>
#include <tbb/flow_graph.h>

#include <deque>
#include <functional>
#include <iostream>
#include <utility>
#include <vector>

namespace {

// Tasks that run one after the other, as on one stream.
class CapturedModel {
 public:
  using Task = std::function<void()>;

  // Adds the task without running it, and returns a handle to it.
  size_t Capture(Task task) {
    const size_t handle = tasks_.size();
    tasks_.push_back(std::move(task));
    nodes_.emplace_back(graph_, [this, handle](tbb::flow::continue_msg) { tasks_[handle](); });
    if (handle > 0) tbb::flow::make_edge(nodes_[handle - 1], nodes_[handle]);
    return handle;
  }

  void Update(size_t handle, Task task) { tasks_.at(handle) = std::move(task); }
  void ExecuteAsync() { nodes_.front().try_put({}); }
  void Synchronize() { graph_.wait_for_all(); }

 private:
  tbb::flow::graph graph_;
  std::vector<Task> tasks_;
  std::deque<tbb::flow::continue_node<tbb::flow::continue_msg>> nodes_;
};

// sum = left + right * alpha, like aclnnAdd.
CapturedModel::Task Add(const std::vector<float>& left, const std::vector<float>& right, float alpha,
                        std::vector<float>& sum) {
  return [&left, &right, alpha, &sum] {
    for (size_t i = 0; i < sum.size(); ++i) sum[i] = left[i] + right[i] * alpha;
  };
}

void RecordReplays(const char* folder) {
  const std::vector<int64_t> shape = {4, 2};
  const std::vector<float> self = {1, 2, 3, 4, 5, 6, 7, 8};
  const std::vector<float> other(self.size(), 2);
  std::vector<float> tmp(self.size());
  std::vector<float> out(self.size());

  CapturedModel model;  // aclmdlRICaptureBegin
  model.Capture(Add(self, other, 1.1F, tmp));
  const size_t second_add = model.Capture(Add(tmp, other, 1.1F, out));  // inside aclmdlRICaptureTaskGrpBegin and End

  dumpdiff::Recorder recorder(folder);
  const auto execute = [&](float alpha) {
    model.ExecuteAsync();  // aclmdlRIExecuteAsync
    model.Synchronize();   // aclrtSynchronizeStream, and then aclrtMemcpy to the host
    recorder.Record("tmp", {tmp, shape});
    recorder.Record("out", {out, shape});
    std::cout << recorder.EndExecution() << ": alpha " << alpha << ", out[0] " << out[0] << '\n';
  };
  const auto update = [&](float alpha) {
    model.Update(second_add, Add(tmp, other, alpha, out));  // inside aclmdlRICaptureTaskUpdateBegin and End
  };
  for (int round = 0; round < 2; ++round) {
    execute(1.1F);
    update(2.2F);
    execute(2.2F);
    update(1.1F);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: capture_replay FOLDER\n";
    return 2;
  }
  try {
    RecordReplays(argv[1]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
