#include "backend/engine/images.hpp"

#include "backend/engine/replies.hpp"
#include "base/host/log.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon::backend {
namespace {

std::string image_key(const EngineFacts& engine, const std::string& name) {
  return cat("image\n", engine_key(engine.program), '\n', name);
}

void pull_image(const EngineFacts& engine, const std::string& name, const std::stop_token& stop) {
  log::info(cat("pulling ", name));
  const auto pulled =
      ask(engine, {"pull", "--quiet", name}, {.timeout = std::chrono::minutes(30), .stop = stop});
  if (pulled.ok()) return;
  throw Refusal(Code::image_missing,
                cat("image ", quote(name), " could not be pulled: ",
                    pulled.status ? gist(pulled.err) : "no end in 30 minutes"),
                "check the name, and that the registry can be reached");
}

}  // namespace

Inspection::Inspection(const EngineFacts& engine, std::string name, const std::stop_token& stop)
    : engine_(engine),
      name_(std::move(name)),
      capture_(engine_command(engine, {"image", "inspect", name_}), {.stop = stop}) {}

std::optional<ImageFacts> Inspection::finish() {
  const host::Completed answer = capture_.finish();
  auto image = answer.ok() ? parse_image(answer.out) : std::nullopt;
  const auto known = recall_image(engine_, name_);
  if (image && known && known->id == image->id) return image;
  forget(image_key(engine_, name_));
  // Docker exits with 1 for a missing image and a dead daemon alike.
  if (!image && answer.status && says_no_such_image(answer.err)) return std::nullopt;
  if (!image) throw engine_fault(engine_.program, answer);
  check_image(name_, *image);
  remember(image_key(engine_, name_), *image);
  return image;
}

std::optional<ImageFacts> inspect_image(const EngineFacts& engine, const std::string& name,
                                        const std::stop_token& stop) {
  if (engine.is_cluster()) return ImageFacts{.id = name};  // Only the pod's node will know.
  return Inspection(engine, name, stop).finish();
}

std::optional<ImageFacts> recall_image(const EngineFacts& engine, const std::string& name) {
  return recall<ImageFacts>(image_key(engine, name));
}

ImageFacts require_image(const EngineFacts& engine, const std::string& name, Pull pull,
                         const std::stop_token& stop) {
  auto image = inspect_image(engine, name, stop);
  if (!image && pull == Pull::missing) {
    pull_image(engine, name, stop);
    image = inspect_image(engine, name, stop);
  }
  if (!image) {
    throw Refusal(Code::image_missing,
                  cat("image ", quote(name), " is not present in ", engine.name()),
                  cat("build it or pull it with ", engine.name(), ", or pass --pull missing"));
  }
  return *image;
}

}  // namespace cordon::backend
