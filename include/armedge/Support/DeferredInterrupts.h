// Lets a step clean up before Ctrl-C ends the process.

#ifndef ARMEDGE_SUPPORT_DEFERREDINTERRUPTS_H
#define ARMEDGE_SUPPORT_DEFERREDINTERRUPTS_H

namespace mlir::armedge {

/// While any instance lives, SIGINT, SIGTERM and SIGHUP are only noted. The
/// last one to go hands the signal to whoever handled it before.
class DeferredInterrupts {
public:
  DeferredInterrupts();
  DeferredInterrupts(const DeferredInterrupts &) = delete;
  ~DeferredInterrupts();

  /// Whether a signal waits, so that a long step should give up.
  static bool isPending();
};

} // namespace mlir::armedge

#endif // ARMEDGE_SUPPORT_DEFERREDINTERRUPTS_H
