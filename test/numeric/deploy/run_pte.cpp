// Runs a .pte in ExecuTorch's runtime, with a stand-in for the NPU.
//
//     run_pte FOLDER TOSA_TOOL INPUTS OUTPUTS
//
// INPUTS holds the bytes of all inputs, end to end, for one call after another.
// The stand-in finds the npuN.bin that a delegate holds, and has TOSA_TOOL run
// npuN.tosa. The value of each method but `forward` is printed.

#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor_ptr_maker.h>
#include <executorch/runtime/backend/interface.h>

#include <cstring>
#include <fstream>
#include <iostream>
#include <spawn.h>
#include <sstream>
#include <sys/wait.h>
#include <unistd.h>

using namespace executorch::runtime;
using namespace executorch::extension;

static std::string folder, tosaTool;

static void require(bool condition, const char *what) {
  if (condition)
    return;
  std::cerr << "failed: " << what << "\n";
  std::exit(1);
}

static std::string readFile(const std::string &path) {
  std::stringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

static void runProgram(std::vector<std::string> command) {
  std::vector<char *> words;
  for (std::string &word : command)
    words.push_back(word.data());
  words.push_back(nullptr);
  pid_t child = 0;
  int status = 1;
  if (!posix_spawn(&child, words[0], nullptr, nullptr, words.data(), environ))
    waitpid(child, &status, 0);
  require(status == 0, "the TOSA graph runs");
}

/// The byte size of each tensor in a block of descriptors.
static std::vector<size_t> getSizes(const std::string &binary,
                                    const char *name) {
  auto readInt = [&](size_t position) {
    int32_t value = 0;
    binary.copy(reinterpret_cast<char *>(&value), 4, position);
    return value;
  };
  size_t block = 0;
  while (std::strcmp(&binary.at(block), name) != 0)
    block += 32 + (readInt(block + 16) + 15) / 16 * 16;
  std::vector<size_t> sizes(readInt(block + 32), 1);
  for (size_t tensor = 0; tensor < sizes.size(); ++tensor)
    for (size_t field = 0; field < 7; ++field)
      sizes[tensor] *= readInt(block + 36 + 36 * tensor + 4 * field);
  return sizes;
}

class StandIn : public BackendInterface {
  bool is_available() const override { return true; }

  Result<DelegateHandle *> init(BackendInitContext &, FreeableBuffer *data,
                                ArrayRef<CompileSpec>) const override {
    require(reinterpret_cast<uintptr_t>(data->data()) % 16 == 0,
            "the container is aligned");
    // Regions are loaded in order.
    static int count = 0;
    auto *stem = new std::string(folder + "/npu" + std::to_string(count++));
    require(
        readFile(*stem + ".bin") ==
            std::string(static_cast<const char *>(data->data()), data->size()),
        "the delegate holds its region's container");
    return stem;
  }

  Error execute(BackendExecutionContext &, DelegateHandle *handle,
                Span<EValue *> arguments) const override {
    const std::string &stem = *static_cast<std::string *>(handle);
    std::string binary = readFile(stem + ".bin");
    std::vector<size_t> inputs = getSizes(binary, "inputs"),
                        outputs = getSizes(binary, "outputs");
    require(arguments.size() == inputs.size() + outputs.size(),
            "each descriptor has an argument");
    EValue **next = arguments.begin();
    auto takeTensor = [&](size_t size) {
      auto &tensor = (*next++)->toTensor();
      require(tensor.nbytes() == size, "an argument has its descriptor's size");
      require(isIntegralType(tensor.scalar_type(), true) &&
                  tensor.element_size() <= 4,
              "the NPU takes an argument's type");
      return tensor.mutable_data_ptr<char>();
    };

    std::ofstream given(stem + ".in", std::ios::binary);
    for (size_t size : inputs)
      given.write(takeTensor(size), size);
    given.close();
    runProgram({tosaTool, "--run", stem + ".tosa", "--inputs", stem + ".in",
                "-o", stem + ".out"});
    std::ifstream computed(stem + ".out", std::ios::binary);
    for (size_t size : outputs)
      require(bool(computed.read(takeTensor(size), size)), "outputs are whole");
    return Error::Ok;
  }
};

static void printConstants(Module &module) {
  auto names = module.method_names();
  for (const std::string &name : *names) {
    if (name == "forward")
      continue;
    auto value = module.get(name);
    require(value.ok(), "a constant method runs");
    std::cout.precision(17);
    if (value->isTensor()) {
      const auto &list = value->toTensor();
      bool isInteger = isIntegralType(list.scalar_type(), false);
      for (ssize_t at = 0; at < list.numel(); ++at)
        std::cout << name << "[" << at << "] "
                  << (isInteger ? double(list.const_data_ptr<int64_t>()[at])
                                : list.const_data_ptr<float>()[at])
                  << "\n";
      continue;
    }
    std::cout << name << " "
              << (value->isInt() ? value->toInt() : value->toDouble()) << "\n";
  }
}

int main(int argc, char **argv) {
  require(argc == 5, "there are four arguments");
  folder = argv[1];
  tosaTool = argv[2];
  static StandIn standIn;
  require(register_backend({"EthosUBackend", &standIn}) == Error::Ok,
          "the stand-in registers");
  Module module(folder + "/model.pte");
  require(module.load(Program::Verification::InternalConsistency) == Error::Ok,
          "the program is consistent");
  require(module.load_forward() == Error::Ok, "forward loads");
  printConstants(module);

  MethodMeta meta = *module.method_meta("forward");
  std::ifstream given(argv[3], std::ios::binary);
  std::ofstream computed(argv[4], std::ios::binary);
  while (given.peek() != EOF) {
    std::vector<TensorPtr> tensors;
    std::vector<EValue> inputs;
    for (size_t index = 0; index < meta.num_inputs(); ++index) {
      TensorInfo info = *meta.input_tensor_meta(index);
      tensors.push_back(empty({info.sizes().begin(), info.sizes().end()},
                              info.scalar_type()));
      require(bool(given.read(tensors.back()->mutable_data_ptr<char>(),
                              info.nbytes())),
              "inputs are whole");
      inputs.emplace_back(*tensors.back());
    }
    auto outputs = module.forward(inputs);
    require(outputs.ok(), "forward runs");
    for (EValue &output : *outputs)
      computed.write(output.toTensor().const_data_ptr<char>(),
                     output.toTensor().nbytes());
  }
}
