#include "cli/background.hpp"
#include "cli/subcommand.hpp"
#include "model/refusal.hpp"

namespace cordon::cli {
namespace {

int close_main(const Arguments& arguments) {
  return cleanup_status(value_or_throw(close_warm(read_id(arguments))));
}

}  // namespace

Subcommand close_subcommand() {
  return {.name = "close",
          .summary = "close a warm sandbox",
          .usage = "ID",
          .description =
              "Cancels its commands and removes its container. Exits with 1 if the container\nwas "
              "not seen to go.",
          .run = close_main,
          .executes = false};
}

}  // namespace cordon::cli
