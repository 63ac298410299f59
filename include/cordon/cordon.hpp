// The whole public API.
#pragma once

#include "cordon/background.hpp"
#include "cordon/changes.hpp"
#include "cordon/check.hpp"
#include "cordon/checkpoints.hpp"
#include "cordon/json.hpp"
#include "cordon/pool.hpp"
#include "cordon/review.hpp"
#include "cordon/sandbox.hpp"
#include "cordon/verify.hpp"
