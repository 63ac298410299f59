// What was asked of a gateway while one command ran.
#pragma once

#include <list>
#include <mutex>

#include "cordon/result.hpp"
#include "policy/hosts.hpp"

namespace cordon::gateway {

struct Tally {
  static constexpr std::size_t most_of_a_kind = 100;
  static constexpr std::size_t most_notes = 5;

  std::vector<HostConnection> connections;
  std::vector<std::string> notes;  ///< Why some were refused, or failed.

  bool has_refusal() const;
};

/// Safe from any thread.
class Tallies {
 public:
  void count(const policy::Destination& destination, bool allowed);
  void note_secret(const policy::Destination& destination, const std::string& name);
  void note(const std::string& text);

  /// Counts from its construction.
  class Watch {
   public:
    explicit Watch(Tallies& all);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();
    Tally so_far() const;

   private:
    Tallies& all_;
    std::list<Tally>::iterator own_;
  };

 private:
  std::mutex mutex_;
  std::list<Tally> tallies_;
};

}  // namespace cordon::gateway
