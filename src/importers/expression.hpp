// The expressions of GitHub's workflows, and the conditions of GitLab's rules. Pure.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "importers/job.hpp"

namespace cordon::importers {

/// What the names stand for, as "matrix" does. Any other is `unknown`. An object's member "*"
/// stands for those that it lacks. GitLab's $NAME is env.NAME.
using Contexts = std::map<std::string, Value, std::less<>>;

/// These throw document::Invalid for what is no expression, or is past a limit.
Value evaluate(std::string_view expression, const Contexts& contexts);
/// Puts in each ${{ }}.
std::string interpolated(std::string_view text, const Contexts& contexts);
/// The same throughout a value. A text that is one expression becomes its value.
Value interpolated(const Value& value, const Contexts& contexts, Reading& reading);
/// For an `if`, with or without ${{ }}. True if it is absent, or cannot be told.
bool may_hold(const Value& condition, const Contexts& contexts);
bool is_surely_true(const Value& value);

}  // namespace cordon::importers
