// Timing whole programs against each other.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace cordon::bench {

/// Does one piece of work, and returns the milliseconds that count.
using Contender = std::function<double()>;

double milliseconds_of(const std::function<void()>& work);

/// From its spawn to its end, with stdout read from a pipe. Throws unless it exits with 0.
Contender program(std::vector<std::string> argv);

/// The median of each. They take turns, so that a change in the machine's load hits all alike, and
/// a first round that fills the caches is not counted.
std::vector<double> race(int rounds, const std::vector<Contender>& contenders);

/// Prints one line of the table.
void row(const std::string& name, double own, double other, const std::string& other_name);

}  // namespace cordon::bench
