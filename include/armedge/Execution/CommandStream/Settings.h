// The register settings that a command stream uses.

#ifndef ARMEDGE_EXECUTION_COMMANDSTREAM_SETTINGS_H
#define ARMEDGE_EXECUTION_COMMANDSTREAM_SETTINGS_H

#include "armedge/Support/Error.h"

#include <set>

namespace mlir::armedge::npu {

/// A choice among the few values of a register's field, with the kind of
/// operation that it changes. Sizes, addresses and factors are no settings.
struct Setting {
  /// The unconfirmed ones come first.
  bool operator<(const Setting &other) const {
    return std::tie(other.isUnconfirmed, name) <
           std::tie(isUnconfirmed, other.name);
  }

  /// Such as "CONV from 8 to 16 bits (unconfirmed)".
  std::string format() const;

  std::string name;
  /// Whether it is among those of docs/unconfirmed-settings.md.
  bool isUnconfirmed = false;
};

struct StreamSettings {
  std::set<Setting> settings;
  /// The operations over which they are spread.
  size_t operations = 0;
};

/// Fails unless the whole of the driver's `payload` can be decoded.
Expected<StreamSettings> findSettings(StringRef payload);

/// A line for each.
Expected<std::string> listSettings(StringRef payload);

} // namespace mlir::armedge::npu

#endif // ARMEDGE_EXECUTION_COMMANDSTREAM_SETTINGS_H
