#include "armedge/Support/DeferredInterrupts.h"

#include "llvm/ADT/STLExtras.h"

#include <atomic>
#include <csignal>
#include <mutex>

namespace mlir::armedge {

static constexpr int kSignals[] = {SIGINT, SIGTERM, SIGHUP};

static std::mutex handlerMutex;
static int instanceCount = 0;
static struct sigaction previousActions[std::size(kSignals)];
static std::atomic<int> pendingSignal = 0;

static void noteSignal(int signal) { pendingSignal = signal; }

DeferredInterrupts::DeferredInterrupts() {
  std::scoped_lock lock(handlerMutex);
  if (instanceCount++ > 0)
    return;
  struct sigaction action = {};
  action.sa_handler = noteSignal;
  action.sa_flags = SA_RESTART;
  for (auto [signal, previous] : llvm::zip_equal(kSignals, previousActions)) {
    sigaction(signal, nullptr, &previous);
    if (previous.sa_handler != SIG_IGN)
      sigaction(signal, &action, nullptr);
  }
}

DeferredInterrupts::~DeferredInterrupts() {
  std::scoped_lock lock(handlerMutex);
  if (--instanceCount > 0)
    return;
  for (auto [signal, previous] : llvm::zip_equal(kSignals, previousActions))
    sigaction(signal, &previous, nullptr);
  if (int signal = pendingSignal.exchange(0))
    std::raise(signal);
}

bool DeferredInterrupts::isPending() { return pendingSignal != 0; }

} // namespace mlir::armedge
