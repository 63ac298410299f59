// Version numbers, and the ranges in which manifests ask for them. Pure.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cordon {

/// The first dotted number in a tool's answer: "go version go1.22.3 linux" gives "1.22.3".
std::string find_version(std::string_view text);

/// By their numbers alone; a number that is left out is 0. Negative, zero or positive.
int compare_versions(std::string_view first, std::string_view second);

std::string major_version(std::string_view version);

/// The same release, with the same mark such as "rc1". What follows a "+" does not count.
bool is_same_version(std::string_view first, std::string_view second);

/// What a number that is left out stands for. To npm and Cargo it is any, so "<=1.2" and "=1.2"
/// take in all of 1.2.x. To Python it is 0.
enum class Dialect { semver, pep440 };

/// Reads ranges such as "^18 || >=20.1" and ">=3.9,!=3.10.*". A bare "18.4" stands for any 18.4.x,
/// as in a version file. Empty if `range` cannot be read.
std::optional<bool> satisfies(std::string_view version, std::string_view range, Dialect dialect);

/// Whether no release with the major number of `version` is in the range.
bool rules_out_major(std::string_view range, std::string_view version, Dialect dialect);
/// True only if the version is known and the range can be read.
bool violates(std::string_view version, std::string_view range, Dialect dialect);

}  // namespace cordon
