// A profile's matrix, and the cells that it stands for. Pure.
#pragma once

#include "base/document/field.hpp"
#include "cordon/verify.hpp"
#include "project/config.hpp"

namespace cordon::project {

inline constexpr std::size_t most_cells = 256;  ///< Of one matrix, and of one run.

/// Throws document::Invalid.
std::vector<Axis> read_matrix(const document::Field& field, const std::string& file);

struct Cell {
  std::string name;
  Profile profile;  ///< With the cell's variables.
  std::optional<MatrixValues> matrix;
};

/// Those of the profile or the cell that is wanted, by default of the only profile or of "default".
/// These two throw NotRun.
std::vector<Cell> choose_cells(const Config& config, const std::optional<std::string>& wanted);
std::vector<Cell> all_cells(const Config& config);

}  // namespace cordon::project
