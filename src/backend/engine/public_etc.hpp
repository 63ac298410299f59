// The parts of /etc that installed programs read, and that hold no secret. They are copied into the
// host image, because each bind would add to every start.
#pragma once

#include <map>
#include <string>

namespace cordon::backend {

class PublicEtc {
 public:
  /// Lists them below `root`, which is "" for this machine, and reads no content yet.
  explicit PublicEtc(std::string root = "");

  /// Changes whenever the links or the files would.
  std::string stamp() const;
  /// Path, target.
  const std::map<std::string, std::string>& links() const { return links_; }
  /// Path, content without any line that sets a credential.
  std::map<std::string, std::string> files() const;

 private:
  void add(const std::string& path);

  std::string root_;
  std::map<std::string, std::string> links_;
  std::map<std::string, std::string> file_stamps_;
};

}  // namespace cordon::backend
