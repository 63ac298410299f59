// The JSON that the command line and `serve` both give.
#pragma once

#include "base/document/value.hpp"
#include "base/text/units.hpp"
#include "cordon/checkpoints.hpp"

namespace cordon {

inline document::Value value_of_checkpoint(const CheckpointEntry& entry) {
  return document::object(
      {{"name", entry.name}, {"made", in_utc(entry.made)}, {"warnings", entry.warnings}});
}

}  // namespace cordon
