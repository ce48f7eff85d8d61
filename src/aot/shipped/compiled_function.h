#ifndef TENFOLD_COMPILED_FUNCTION_V1
#define TENFOLD_COMPILED_FUNCTION_V1

#include <condition_variable>
#include <cstring>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace tenfold {
inline namespace v1 {

// A compiled function with its buffers. Use one for each thread. Indices are not checked.
class CompiledFunction {
 public:
  enum class AllocMode {
    ARGS_VARIABLES_RESULTS_PROFILES_AND_TEMPS,
    // The caller sets the buffer of every argument and variable.
    RESULTS_PROFILES_AND_TEMPS_ONLY,
  };

  struct Array {
    const char* name;
    const char* type;  // such as "f32"
    std::vector<int64_t> dims;
    int64_t bytes;
    int64_t weights_offset;  // or -1

    int dimensions_size() const { return static_cast<int>(dims.size()); }
    int64_t dimensions(int axis) const { return dims[static_cast<size_t>(axis)]; }
  };

  struct Call {
    void* const* args;
    void* const* results;
    void* workspace;
    tenfold_parallel_for parallel_for;
    void* context;
  };

  struct Description {
    std::vector<Array> args;  // The variables come last.
    std::vector<Array> results;
    size_t variable_count;
    int64_t workspace_bytes;
    bool is_supported;
    int (*run)(const Call&);
    const char* (*error)(int);

    int parameters_size() const { return static_cast<int>(args.size()); }
    const Array& parameters(int index) const { return args[static_cast<size_t>(index)]; }
  };

  CompiledFunction(const CompiledFunction&) = delete;
  CompiledFunction& operator=(const CompiledFunction&) = delete;
  virtual ~CompiledFunction() = default;

  // If this returns false, error_msg() says why.
  bool Run() {
    error_ = obstacle();
    if (*error_ != '\0') return false;
    const int status =
        description_.run(Call{args_.data(), results_.data(), workspace_, parallel_for_, context_});
    error_ = description_.error(status);
    return status == 0;
  }
  std::string error_msg() const { return error_; }

  // These two matter only if the function was compiled for several threads.
  void set_parallel_for(tenfold_parallel_for parallel_for, void* context) {
    parallel_for_ = parallel_for != nullptr ? parallel_for : run_in_turn;
    context_ = context;
  }
  // Takes an Eigen::ThreadPoolDevice.
  template <typename Device>
  void set_thread_pool(const Device* device) {
    set_parallel_for(device != nullptr ? &run_on_device<Device> : nullptr,
                     const_cast<Device*>(device));
  }
  void set_thread_pool(std::nullptr_t) { set_parallel_for(nullptr, nullptr); }

  // Gives the variables their first values, from the content of the file NAME.weights.
  void LoadWeights(const void* weights) {
    for (size_t i = 0; i < args_.size(); ++i) {
      const Array& array = description_.args[i];
      if (array.weights_offset < 0 || args_[i] == nullptr) continue;
      std::memcpy(args_[i], static_cast<const char*>(weights) + array.weights_offset,
                  static_cast<size_t>(array.bytes));
    }
  }

  int num_args() const { return static_cast<int>(args_.size()); }
  int num_results() const { return static_cast<int>(results_.size()); }
  int num_variables() const { return static_cast<int>(description_.variable_count); }

  void* arg_data(size_t index) { return args_[index]; }
  const void* arg_data(size_t index) const { return args_[index]; }
  void set_arg_data(size_t index, const void* data) { args_[index] = const_cast<void*>(data); }
  int64_t arg_size(size_t index) const { return description_.args[index].bytes; }

  void* result_data(size_t index) { return results_[index]; }
  const void* result_data(size_t index) const { return results_[index]; }
  int64_t result_size(size_t index) const { return description_.results[index].bytes; }
  void** results() { return results_.data(); }
  const void* const* results() const { return results_.data(); }

  // A look-up gives -1 for an unknown name, and a variable's index is one among the arguments.
  bool HasNameIndices() const { return true; }
  int LookupArgIndex(const std::string& name) const {
    return find(description_.args, name, 0, feed_count());
  }
  int LookupVariableIndex(const std::string& name) const {
    return find(description_.args, name, feed_count(), num_args());
  }
  int LookupResultIndex(const std::string& name) const {
    return find(description_.results, name, 0, num_results());
  }

  // These give null for an index out of range. The first variable has the index 0.
  const char* GetArgName(int index) const {
    return name_at(description_.args, index, 0, feed_count());
  }
  const char* GetVariableName(int index) const {
    return name_at(description_.args, index, feed_count(), num_args());
  }
  const char* GetResultName(int index) const {
    return name_at(description_.results, index, 0, num_results());
  }

  const Description* ProgramShape() const { return &description_; }

 protected:
  CompiledFunction(const Description& description, AllocMode mode)
      : description_(description), workspace_(allocate(description.workspace_bytes)) {
    const bool owns_args = mode == AllocMode::ARGS_VARIABLES_RESULTS_PROFILES_AND_TEMPS;
    for (const Array& arg : description.args)
      args_.push_back(owns_args ? allocate(arg.bytes) : nullptr);
    for (const Array& result : description.results) results_.push_back(allocate(result.bytes));
  }

 private:
  int feed_count() const { return num_args() - num_variables(); }

  const char* obstacle() const {
    if (!description_.is_supported) return "this CPU lacks features that the code was built for";
    for (size_t i = 0; i < args_.size(); ++i) {
      if (args_[i] == nullptr && arg_size(i) > 0) return "an argument's buffer has not been set";
    }
    return "";
  }

  // Zeroed, and 64-byte aligned.
  void* allocate(int64_t bytes) {
    const size_t alignment = 64;
    owned_.emplace_back(static_cast<size_t>(bytes) + alignment);
    void* start = owned_.back().data();
    size_t room = owned_.back().size();
    return std::align(alignment, room - alignment, start, room);
  }

  static int find(const std::vector<Array>& arrays, const std::string& name, int begin, int end) {
    for (int i = begin; i < end && !name.empty(); ++i) {
      if (name == arrays[static_cast<size_t>(i)].name) return i;
    }
    return -1;
  }

  static const char* name_at(const std::vector<Array>& arrays, int index, int begin, int end) {
    if (index < 0 || index >= end - begin) return nullptr;
    return arrays[static_cast<size_t>(begin + index)].name;
  }

  static void run_in_turn(void*, int count, tenfold_task task, void* argument) {
    for (int i = 0; i < count; ++i) task(argument, i);
  }

  template <typename Device>
  static void run_on_device(void* device, int count, tenfold_task task, void* argument) {
    std::mutex mutex;
    std::condition_variable done;
    int unfinished = count - 1;
    for (int i = 1; i < count; ++i) {
      static_cast<const Device*>(device)->getPool()->Schedule([&, i] {
        task(argument, i);
        std::lock_guard<std::mutex> lock(mutex);
        if (--unfinished == 0) done.notify_one();
      });
    }
    task(argument, 0);
    std::unique_lock<std::mutex> lock(mutex);
    done.wait(lock, [&] { return unfinished == 0; });
  }

  const Description& description_;
  std::vector<std::vector<char>> owned_;
  void* workspace_;
  std::vector<void*> args_;
  std::vector<void*> results_;
  tenfold_parallel_for parallel_for_ = run_in_turn;
  void* context_ = nullptr;
  const char* error_ = "";
};

}  // namespace v1
}  // namespace tenfold

#endif
