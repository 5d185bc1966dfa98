// Runs two programs on the same inputs.

#ifndef ARMEDGE_ARTIFACT_PROGRAMPAIR_H
#define ARMEDGE_ARTIFACT_PROGRAMPAIR_H

#include "armedge/Artifact/Program.h"

namespace mlir::armedge {

/// Returns the outputs of one program and then those of another.
class ProgramPair : public Program {
public:
  ProgramPair(const Program &first, const Program &second)
      : first(first), second(second), initialState(first.getInitialState()) {
    initialState.append(second.getInitialState());
  }

  ArrayRef<InputSignature> getInputs() const override {
    return first.getInputs();
  }
  size_t getNumOutputs() const override {
    return first.getNumOutputs() + second.getNumOutputs();
  }
  const Sample &getInitialState() const override { return initialState; }

  Expected<Sample> run(ArrayRef<HostTensor> inputs,
                       Sample *state) const override {
    ArrayRef<HostTensor> oldState = state ? *state : initialState;
    Sample outputs, newState;
    for (const Program *program : {&first, &second}) {
      Sample part(oldState.take_front(program->getInitialState().size()));
      oldState = oldState.drop_front(part.size());
      Expected<Sample> results = program->run(inputs, &part);
      if (!results)
        return results.takeError();
      outputs.append(*results);
      newState.append(part);
    }
    if (state)
      *state = std::move(newState);
    return outputs;
  }

private:
  const Program &first, &second;
  Sample initialState;
};

} // namespace mlir::armedge

#endif // ARMEDGE_ARTIFACT_PROGRAMPAIR_H
