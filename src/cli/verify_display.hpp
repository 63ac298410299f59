#pragma once

#include <atomic>
#include <deque>
#include <set>

#include "cli/progress.hpp"
#include "cordon/verify.hpp"

namespace cordon::cli {

/// What a verification shows while it runs. A single cell's text comes at once. Of several, each
/// one's waits in a file until it has its verdict, so that none is mixed with another's.
class VerifyDisplay {
 public:
  VerifyDisplay(VerifyAllOptions& options, int fd, bool shows_output);

  /// Whether each cell's verdict has been shown.
  bool has_cells() const { return !cells_.empty(); }

 private:
  struct Cell {
    Cell(std::string its_name, bool shows_output);
    void keep(const std::string& text);

    std::string name;
    Progress progress;
    os::Fd spool;
    bool lost_text = false;
    std::atomic<bool> is_running = false;
  };

  void start(Cell& cell, VerifyOptions& own);
  void finish(Cell& cell, const Verdict& verdict);
  std::vector<std::string> current_lines() const;

  Progress single_;
  std::deque<Cell> cells_;
  std::atomic<std::size_t> count_ = 0;  ///< Set once `cells_` no longer changes.
  std::atomic<std::size_t> done_ = 0;
  std::set<std::string> warned_;
  LiveLines live_;  ///< Last, so that its thread ends before what it uses.
};

/// For a terminal or a log.
std::string verdict_text(const Verdict& verdict);
/// A line for each cell, and one for all.
std::string verdict_text(const Verdicts& verdicts);

}  // namespace cordon::cli
