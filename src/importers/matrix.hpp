// The cells of a job's matrix, and which of them is the usual one. Pure.
#pragma once

#include <string_view>
#include <vector>

#include "importers/job.hpp"

namespace cordon::importers {

/// Each is an object. The matrix has its expressions put in, and may have `include` and `exclude`.
/// Without a matrix there is one empty cell.
std::vector<Value> cells_of(const Value& matrix, Reading& reading);
Values values_of(const Value& cell);

/// How far a job or a cell is from testing the project as most people use it, by its words.
struct Oddness {
  int count = 0;
  bool is_foreign = false;  ///< Another CPU or system, a tool's preview, or a checker of memory.

  void add(std::string_view words);
  void add(const Values& values);
};

/// The least odd first, and of those the one with the newest versions.
void sort_cells(std::vector<Cell>& cells);

}  // namespace cordon::importers
