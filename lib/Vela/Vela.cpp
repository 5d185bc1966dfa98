#include "armedge/Vela/Vela.h"

#include "ChildProcess.h"
#include "VelaOutput.h"
#include "armedge/Support/DeferredInterrupts.h"
#include "armedge/Support/WriteFile.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/VersionTuple.h"

#include <csignal>
#include <cstring>

namespace mlir::armedge {

namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

static constexpr llvm::VersionTuple kOldestVersion(5, 1);
static constexpr StringRef kInstallCommand =
    "pip install --upgrade ethos-u-vela";

//===----------------------------------------------------------------------===//
// Finding Vela
//===----------------------------------------------------------------------===//

static std::vector<std::string> listSearchFolders(const VelaOptions &options) {
  std::vector<std::string> folders = options.searchFolders;
  std::string tool = fs::getMainExecutable("", nullptr);
  StringRef build = path::parent_path(path::parent_path(tool));
  folders.push_back(path::parent_path(tool).str());
  if (fs::exists(build + "/CMakeCache.txt"))
    folders.push_back((path::parent_path(build) + "/.venv/bin").str());
  if (auto environment = llvm::sys::Process::GetEnv("VIRTUAL_ENV"))
    folders.push_back(*environment + "/bin");
  return folders;
}

static Expected<std::string> findProgram(const VelaOptions &options) {
  std::string named = options.path;
  if (named.empty())
    named = llvm::sys::Process::GetEnv("ARMEDGE_VELA").value_or("");
  if (!named.empty()) {
    if (fs::can_execute(named))
      return named;
    if (auto found = llvm::sys::findProgramByName(named);
        found && fs::can_execute(*found))
      return *found;
    return makeError("cannot find Vela: '{0}' is not a program; correct {1}",
                     named, options.path.empty() ? "ARMEDGE_VELA" : "--vela");
  }
  for (const std::string &folder : listSearchFolders(options))
    if (fs::can_execute(folder + "/vela"))
      return folder + "/vela";
  if (auto found = llvm::sys::findProgramByName("vela"))
    return *found;
  return makeError("cannot find Vela, Arm's compiler for the Ethos-U; run "
                   "`{0}`, or name the program with --vela",
                   kInstallCommand);
}

Expected<std::unique_ptr<Vela>> Vela::find(VelaOptions options) {
  if (Error error = findProgram(options).moveInto(options.path))
    return error;
  return std::make_unique<Vela>(std::move(options));
}

//===----------------------------------------------------------------------===//
// Starting Vela before its arguments are known
//===----------------------------------------------------------------------===//

/// Does what the stock launcher does, but reads the arguments from standard
/// input once the slow imports are done, and skips Python's slow shutdown and
/// its collection of cycles.
///
/// Half of the imports are for Vela's old core in Python, which compiles no
/// TOSA, and for asking its version. Those are left out in the releases for
/// which that was checked, since a small model would spend a fifth of its
/// compile on them.
static constexpr StringRef kWaitingLauncher = R"(
import gc, os, sys
gc.disable()
sys.path[:] = filter(None, sys.path)
os.environ["OPENBLAS_NUM_THREADS"] = "1"

class Unused(type(sys)):
    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return vars(self).setdefault(name, Unused(name))

    def __call__(self):
        return self

import ethosu
packages = os.path.dirname(next(iter(ethosu.__path__)))
for release in "5.1.0", "5.2.0":
    if os.path.isdir(f"{packages}/ethos_u_vela-{release}.dist-info"):
        for name in """_version cascade_builder compiler_driver
                ethos_u55_regs.ethos_u55_regs high_level_command_to_npu_op
                model_reader tensor_allocation tflite_mapping
                tflite_supported_operators tflite_writer tosa_mapping
                tosa_supported_operators utils weight_compressor""".split():
            sys.modules["ethosu.vela." + name] = Unused(name)
        sys.modules["ethosu.vela._version"].__version__ = release
        # A cycle of imports must be entered here, as compiler_driver would.
        import ethosu.vela.npu_performance

from ethosu.vela import __version__
print("launched Vela", __version__, flush=True)
from ethosu.vela.vela import main
sys.argv = ["vela", *map(os.fsdecode, sys.stdin.buffer.read().split(b"\0")[:-1])]
status = main()
sys.stdout.flush()
os._exit(status or 0)
)";

/// The interpreter of a script that does nothing but call Vela's `main`, as the
/// ones that pip, uv and conda write. Any other program must be run as it is.
static std::string findInterpreter(StringRef program) {
  auto file = llvm::MemoryBuffer::getFile(program);
  if (!file)
    return "";
  auto [interpreter, body] = (*file)->getBuffer().split('\n');
  auto isBoilerplate = [](StringRef line) {
    line = line.trim();
    return line.starts_with("#") || line.starts_with("if __name__ ==") ||
           line.starts_with("sys.argv[0] =") ||
           line.contains("if sys.argv[0].endswith") ||
           llvm::is_contained({"", "import re", "import sys",
                               "from ethosu.vela.vela import main",
                               "sys.exit(main())"},
                              line);
  };
  bool isStock = interpreter.consume_front("#!") &&
                 body.contains("ethosu.vela.vela") &&
                 llvm::all_of(llvm::split(body, '\n'), isBoilerplate) &&
                 fs::can_execute(interpreter);
  return isStock ? interpreter.str() : "";
}

static Expected<std::unique_ptr<ChildProcess>>
startWaiting(const std::string &interpreter) {
  return ChildProcess::start({interpreter, "-c", kWaitingLauncher.str()});
}

Vela::Vela(VelaOptions options)
    : options(std::move(options)),
      interpreter(findInterpreter(this->options.path)) {}

Vela::~Vela() = default;

void Vela::warmUp() {
  std::scoped_lock lock(mutex);
  // The job will try again, and report what goes wrong.
  if (!waiting && !interpreter.empty())
    llvm::consumeError(startWaiting(interpreter).moveInto(waiting));
}

//===----------------------------------------------------------------------===//
// Running Vela
//===----------------------------------------------------------------------===//

/// The lines of a log that tell what went wrong, without Python's traceback.
static std::string findComplaint(StringRef log) {
  constexpr size_t kMaxLineLength = 300;
  StringRef reason, last;
  for (StringRef line : llvm::split(log, '\n')) {
    if (line.trim().starts_with("Reason:"))
      reason = line.trim();
    else if (!line.trim().empty() && !line.starts_with(" ") &&
             !line.contains("Traceback") && !line.starts_with("launched Vela"))
      last = line.trim();
  }
  if (auto [type, text] = last.split("Error: ");
      !text.empty() && !type.contains(' '))
    last = text;
  std::string complaint = last.take_front(kMaxLineLength).str();
  if (!reason.empty())
    complaint += (" (" + reason.take_front(kMaxLineLength) + ")").str();
  return complaint.empty() ? "it gave no reason" : complaint;
}

static Error checkOutcome(const ProcessOutcome &outcome, StringRef program,
                          std::chrono::seconds timeout) {
  switch (outcome.ending) {
  case ProcessOutcome::Ending::Interrupted:
    return makeError("interrupted while Vela ran");
  case ProcessOutcome::Ending::TimedOut:
    return makeError("Vela ('{0}') did not finish within {1} s; if the model "
                     "is very large, raise --vela-timeout",
                     program, timeout.count());
  case ProcessOutcome::Ending::Killed:
    if (llvm::is_contained({SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGILL},
                           outcome.code))
      return llvm::make_error<VelaFailure>(llvm::formatv(
          "Vela ('{0}') crashed ({1})", program, strsignal(outcome.code)));
    return makeError("Vela ('{0}') was killed by signal {1} ({2}); check that "
                     "there is enough memory",
                     program, outcome.code, strsignal(outcome.code));
  case ProcessOutcome::Ending::Exited:
    break;
  }
  if (outcome.code == 0)
    return Error::success();
  return llvm::make_error<VelaFailure>(
      llvm::formatv("Vela ('{0}') failed with status {1}: {2}", program,
                    outcome.code, findComplaint(outcome.log)));
}

static Expected<std::string> runToEnd(const std::string &program,
                                      ArrayRef<std::string> arguments,
                                      std::chrono::seconds timeout) {
  DeferredInterrupts interrupts;
  std::vector<std::string> command = {program};
  llvm::append_range(command, arguments);
  Expected<std::unique_ptr<ChildProcess>> child = ChildProcess::start(command);
  if (!child)
    return child.takeError();
  ProcessOutcome outcome = (*child)->finish("", timeout);
  if (Error error = checkOutcome(outcome, program, timeout))
    return error;
  return outcome.log;
}

Expected<std::string> Vela::getVersion() {
  std::scoped_lock lock(mutex);
  if (version.empty()) {
    constexpr std::chrono::seconds kPatience(30);
    Expected<std::string> log = runToEnd(options.path, {"--version"},
                                         std::min(options.timeout, kPatience));
    if (!log)
      return log.takeError();
    // Warnings may come first.
    StringRef text = StringRef(*log).trim();
    version = text.substr(text.find_last_of(" \n") + 1);
  }
  return version;
}

Error Vela::checkVersion(StringRef found) const {
  auto [major, rest] = found.split('.');
  llvm::VersionTuple number;
  if (number.tryParse((major + "." + rest.take_while(llvm::isDigit)).str()))
    return makeError("'{0}' does not answer --version as Vela does; run `{1}`, "
                     "or name the right program with --vela",
                     options.path, kInstallCommand);
  if (number < kOldestVersion)
    return makeError("Vela ('{0}') has version {1}, but armedge needs {2} or "
                     "later; run `{3}`",
                     options.path, found, kOldestVersion.getAsString(),
                     kInstallCommand);
  return Error::success();
}

Error Vela::execute(ArrayRef<std::string> arguments) {
  if (interpreter.empty()) {
    Expected<std::string> found = getVersion();
    if (!found)
      return found.takeError();
    if (Error error = checkVersion(*found))
      return error;
    return runToEnd(options.path, arguments, options.timeout).takeError();
  }

  std::unique_lock lock(mutex);
  std::unique_ptr<ChildProcess> child = std::move(waiting);
  lock.unlock();
  if (!child)
    if (Error error = startWaiting(interpreter).moveInto(child))
      return error;
  std::string input;
  for (const std::string &argument : arguments)
    input += argument + '\0';
  ProcessOutcome outcome = child->finish(input, options.timeout);
  StringRef found =
      StringRef(outcome.log).split("launched Vela ").second.split('\n').first;
  if (!found.empty())
    if (Error error = checkVersion(found))
      return error;
  return checkOutcome(outcome, options.path, options.timeout);
}

/// Vela's own complaint about a mistyped name offers no other. Succeeds if
/// Vela knows both names of `job`, or cannot tell which it knows.
static Error checkSectionNames(const VelaJob &job, const VelaOptions &options) {
  std::optional<std::string> list = llvm::expectedToOptional(runToEnd(
      options.path, {"--list-configs", "Arm/vela.ini"}, options.timeout));
  if (!list)
    return Error::success();
  for (auto [prefix, flag, choice] :
       {std::tuple{"System_Config.", "--system-config", job.systemConfig},
        {"Memory_Mode.", "--memory-mode", job.memoryMode}}) {
    SmallVector<std::string> names;
    for (StringRef line : llvm::split(*list, '\n'))
      if (line = line.trim(); line.consume_front(prefix))
        names.push_back(line.str());
    if (names.empty() || llvm::is_contained(names, choice))
      continue;
    return makeError(
        "Vela knows no {0} '{1}'{2}; choose one of {3}, or give --vela-config",
        flag, choice, suggestName(choice, names), llvm::join(names, ", "));
  }
  return Error::success();
}

static Error writeInput(const std::string &path, StringRef bytes) {
  if (std::error_code error = writeFile(path, bytes))
    return makeError("cannot write '{0}': {1}; free some space, or set TMPDIR",
                     path, error.message());
  return Error::success();
}

/// Adds a remedy where Vela's complaint is about its configuration. `config` is
/// the file that Vela was given.
static Error explainComplaint(Error error, const VelaJob &job, StringRef config,
                              const VelaOptions &options) {
  if (!error.isA<VelaFailure>())
    return error;
  std::string complaint = toString(std::move(error));
  // Vela's complaints about a board's file do not name it.
  if (!job.configFile.empty() &&
      StringRef(complaint).contains_insensitive("config"))
    return llvm::make_error<VelaFailure>(llvm::formatv(
        "{0}; check that the system config and the memory mode of '{1}' go "
        "together",
        llvm::join(llvm::split(complaint, config), job.configFile),
        job.configFile));
  if (StringRef(complaint).contains("Vela config file"))
    if (Error typo = checkSectionNames(job, options))
      return typo;
  if (StringRef(complaint).contains("_mem_area"))
    return makeError("{0}; choose a --system-config and a --memory-mode that "
                     "go together",
                     complaint);
  return llvm::make_error<VelaFailure>(complaint);
}

Expected<VelaResult> Vela::compile(const VelaJob &job) {
  DeferredInterrupts interrupts;
  SmallString<128> folder;
  if (std::error_code error = fs::createUniqueDirectory("armedge", folder))
    return makeError("cannot make a temporary folder for Vela: {0}; check "
                     "TMPDIR",
                     error.message());
  llvm::scope_exit cleanUp(
      [&] { std::ignore = fs::remove_directories(folder); });

  std::string network = (folder + "/network.tosa").str();
  if (Error error = writeInput(network, job.tosa))
    return error;
  // A copy, because Vela stumbles over byte-order marks and most paths.
  std::string config = "Arm/vela.ini";
  if (!job.configFile.empty()) {
    SmallString<128> copy(folder);
    std::ignore = fs::make_absolute(copy);
    config = (copy + "/board.ini").str();
    if (Error error = writeInput(config, job.configText))
      return error;
  }

  auto getSection = [&](const std::string &name) {
    return job.configFile.empty() ? name : job.configSection;
  };
  std::vector<std::string> arguments = job.extraFlags;
  if (job.wantsProfile)
    arguments.emplace_back("--enable-debug-db");
  llvm::append_values(arguments, "--accelerator-config=" + job.accelerator,
                      "--config=" + config, "--output-format=raw",
                      "--system-config=" + getSection(job.systemConfig),
                      "--memory-mode=" + getSection(job.memoryMode),
                      ("--output-dir=" + folder).str(), network);
  if (Error error = execute(arguments))
    return explainComplaint(std::move(error), job, config, options);
  Expected<VelaResult> result = readResult(folder, job.wantsProfile);
  if (!result)
    return makeError("cannot use the result of Vela ('{0}'): {1}", options.path,
                     toString(result.takeError()));
  return result;
}

} // namespace mlir::armedge
