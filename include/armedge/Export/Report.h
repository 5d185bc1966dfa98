// Shows a compiled model, layer by layer, as HTML.

#ifndef ARMEDGE_EXPORT_REPORT_H
#define ARMEDGE_EXPORT_REPORT_H

#include "armedge/Artifact/Manifest.h"

namespace mlir::armedge {

/// An element that needs no other file and styles nothing outside itself, as a
/// notebook wants it. Without the manifest's `layers`, it is only the summary.
std::string renderReport(const Manifest &manifest);

/// A whole page around that, which also holds the manifest as JSON.
std::string renderReportPage(const Manifest &manifest, StringRef title);

/// Fails if something other than an earlier, unedited report is at `path`.
Error checkReportReplaceable(StringRef path);

/// Makes that check, and writes the page whole or not at all.
Error saveReportPage(const Manifest &manifest, StringRef title, StringRef path);

} // namespace mlir::armedge

#endif // ARMEDGE_EXPORT_REPORT_H
