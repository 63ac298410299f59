#pragma once

#include <atomic>
#include <deque>
#include <set>

#include "cli/arguments.hpp"
#include "cli/progress.hpp"
#include "cordon/verify.hpp"

namespace cordon::cli {

/// What a verification shows while it runs. A single cell's text comes at once. Of several, each
/// one's waits in a file until it has its verdict, so that none is mixed with another's.
class VerifyDisplay {
 public:
  VerifyDisplay(VerifyAllOptions& options, int fd, bool shows_output, std::string again);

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

  std::string again_;
  Progress single_;
  std::deque<Cell> cells_;
  std::atomic<std::size_t> count_ = 0;  ///< Set once `cells_` no longer changes.
  std::atomic<std::size_t> done_ = 0;
  std::set<std::string> warned_;
  LiveLines live_;  ///< Last, so that its thread ends before what it uses.
};

/// `cordon verify` with those of the options that decide what runs.
std::string command_to_run_again(const Arguments& arguments);

/// To follow a word of Cordon's own, since a CI runner obeys some starts of a line. `again` is such
/// a command, or empty.
std::string test_text(const TestFailure& test, std::string_view remark, std::string_view message,
                      const std::string& again);

/// What such a display has not shown of a verification, with its warnings.
void print_rest(const Verdicts& verdicts, bool cells_were_shown, const std::string& again, int fd);

}  // namespace cordon::cli
