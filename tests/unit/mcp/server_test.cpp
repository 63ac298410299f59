// What the server answers before it needs a sandbox.
#include <fcntl.h>

#include "mcp/server.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

class McpAnswers : public Fixture {
 protected:
  /// Of a server whose input ends after this line.
  document::Value answer_to(const std::string& line) const {
    write_file(root / "in", line + "\n");
    write_file(root / "out", "");
    const os::Fd in(::open((root / "in").c_str(), O_RDONLY | O_CLOEXEC));
    const os::Fd out(::open((root / "out").c_str(), O_WRONLY | O_CLOEXEC));
    mcp::serve(options, in.get(), out.get(), {});
    const std::string written = read_file(root / "out");
    return written.empty() ? document::Value() : parse_json(written);
  }
  document::Value answer_to(const char* method, const char* params) const {
    return answer_to(
        cat(R"({"jsonrpc": "2.0", "id": 7, "method": ")", method, R"(", "params": )", params, "}"));
  }

  mcp::ServerOptions options{.policy = {.workspace = workspace, .mode = Mode::scratch}};
};

TEST_F(McpAnswers, NameEachMistakeAndLeaveANotificationAlone) {
  EXPECT_EQ(answer_to("{")["error"]["code"].text(), "-32700");
  EXPECT_EQ(answer_to("made/up", "{}")["error"]["code"].text(), "-32601");
  const document::Value unknown = answer_to("tools/call", R"({"name": "made_up"})");
  EXPECT_EQ(cat(unknown["id"].text(), ' ', unknown["error"]["code"].text()), "7 -32602");
  EXPECT_TRUE(answer_to(R"({"jsonrpc": "2.0", "method": "made/up"})").is_null());
}

TEST_F(McpAnswers, OfferToApplyOnlyIfTheOperatorAllowsIt) {
  const auto tools = [&] { return document::serialize(answer_to("tools/list", "{}")); };
  EXPECT_TRUE(lacks(tools(), R"("name":"apply")"));
  options.allow_apply = true;
  EXPECT_TRUE(has(tools(), R"("name":"apply")"));
}

}  // namespace
}  // namespace cordon::test
