#include "serve/calls.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

serve::Call served_call(const char* method, const char* params) {
  return serve::read_call({1, method, document::parse(params)});
}

TEST(ServeCalls, OptionsBecomeFlagsWhoseValuesStayValues) {
  EXPECT_EQ(join(served_call("verify",
                             R"({"options": {"build": true, "all": false, "base": null, "pids": 9,
      "hide": ["--root", "a,b"], "env": {"A": "b=c"}, "allow_read": "x"}, "profile": "p", "args": ["-k"]})")
                     .flags,
                 " "),
            "--build --pids=9 --hide=--root --hide=a,b --env=A=b=c --allow-read=x p -- -k");
}

TEST(ServeCalls, EachMistakeNamesItsField) {
  for (const auto& [method, params, problem] :
       {std::tuple("fly", "{}", "Method not found"),
        {"hello", R"({"protocol": 2})", "protocol"},
        {"run", R"({"shell": "true"})", "sandbox"},
        {"run", R"({"sandbox": "a", "shell": "true", "argv": ["true"]})", "exactly one"},
        {"run", R"({"sandbox": "a", "shell": "true", "stdin": "!"})", "stdin: is not base64"},
        {"read_file", R"({"sandbox": "a", "path": "a", "data": ""})", "data"},
        {"open", R"({"options": {"mode=a": true}})", "is not an option"},
        {"open", R"({"options": {"hide": [[]]}})", "hide"},
        {"review", R"({"ref": "--root"})", "ref: starts with"}}) {
    try {
      served_call(method, params);
      ADD_FAILURE() << params;
    } catch (const rpc::Error& error) {
      EXPECT_TRUE(has(error.what(), problem));
    }
  }
}

}  // namespace
}  // namespace cordon::test
