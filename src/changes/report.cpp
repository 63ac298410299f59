#include "changes/report.hpp"

#include "base/document/documents.hpp"

namespace cordon::changes {

document::Value to_value(const Diff& diff) {
  document::Value files = document::array();
  for (const FileChange& file : diff.files) {
    files.push(document::object({{"path", file.path},
                                 {"change", to_string(file.kind)},
                                 {"binary", file.is_binary},
                                 {"added_lines", file.added_lines},
                                 {"deleted_lines", file.deleted_lines}}));
  }
  return document::object({{"schema", document::schema_version}, {"warnings", diff.warnings}})
      .add("files", std::move(files))
      .add("patch", diff.patch);
}

document::Value to_value(const Applied& applied) {
  return document::object({{"schema", document::schema_version},
                           {"conflicts", applied.conflicts},
                           {"written", applied.written},
                           {"withheld", applied.withheld},
                           {"refs", applied.refs},
                           {"warnings", applied.warnings}});
}

}  // namespace cordon::changes
