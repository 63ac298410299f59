#include "gateway/tally.hpp"
#include "base/text/strings.hpp"

namespace cordon::gateway {

namespace {

/// Null if it is new, and the list is full.
HostConnection* entry_for(Tally& tally, const policy::Destination& destination, bool allowed) {
  std::size_t of_this_kind = 0;
  for (HostConnection& one : tally.connections) {
    if (one.allowed != allowed) continue;
    ++of_this_kind;
    if (one.host == destination.host && one.port == destination.port) return &one;
  }
  if (of_this_kind == Tally::most_of_a_kind) return nullptr;
  tally.connections.push_back({destination.host, destination.port, allowed});
  return &tally.connections.back();
}

}  // namespace

bool Tally::has_refusal() const {
  return any_of(connections, [](const HostConnection& one) { return !one.allowed; });
}

void Tallies::count(const policy::Destination& destination, bool allowed) {
  const std::lock_guard lock(mutex_);
  for (Tally& tally : tallies_) {
    if (HostConnection* entry = entry_for(tally, destination, allowed)) ++entry->count;
  }
}

void Tallies::note_secret(const policy::Destination& destination, const std::string& name) {
  const std::lock_guard lock(mutex_);
  for (Tally& tally : tallies_) {
    HostConnection* entry = entry_for(tally, destination, true);
    if (entry == nullptr || has_item(entry->secrets, name)) continue;
    entry->secrets.push_back(name);
    entry->count = std::max<std::uint64_t>(entry->count, 1);  // It may be older than the command.
  }
}

void Tallies::note(const std::string& text) {
  const std::lock_guard lock(mutex_);
  for (Tally& tally : tallies_) {
    if (tally.notes.size() < Tally::most_notes && !has_item(tally.notes, text))
      tally.notes.push_back(text);
  }
}

Tallies::Watch::Watch(Tallies& all) : all_(all) {
  const std::lock_guard lock(all_.mutex_);
  own_ = all_.tallies_.emplace(all_.tallies_.end());
}

Tallies::Watch::~Watch() {
  const std::lock_guard lock(all_.mutex_);
  all_.tallies_.erase(own_);
}

Tally Tallies::Watch::so_far() const {
  const std::lock_guard lock(all_.mutex_);
  return *own_;
}

}  // namespace cordon::gateway
