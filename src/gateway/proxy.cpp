#include "gateway/proxy.hpp"

#include "base/document/url.hpp"
#include "base/model/refusal.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "gateway/http.hpp"
#include "gateway/route.hpp"

namespace cordon::gateway {
namespace {

using Access = policy::Grant::Access;
using http::field;
using policy::Destination;
using Header = http::request_header<>;

struct Origin {
  Destination destination;
  bool uses_tls = false;

  bool operator==(const Origin&) const = default;
  std::uint16_t usual_port() const { return uses_tls ? 443 : 80; }
};

bool is_git_fetch(const Header& request) {
  const std::string_view target = request.target();
  return request.method() == http::verb::post && target.ends_with("/git-upload-pack") &&
         !contains_any(target, {"?", "#", ";"}) &&
         request[field::content_type] == "application/x-git-upload-pack-request";
}

/// Empty if the request only reads.
std::string why_not_a_read(const RequestParser& parser) {
  const Header& request = parser.get();
  if (request.count(field::upgrade) > 0 && request[field::upgrade] != "h2c") return "an upgrade";
  if (contains(request.target(), "service=git-receive-pack")) return "a git push";
  if (is_git_fetch(request)) return "";
  if (request.method() != http::verb::get && request.method() != http::verb::head)
    return cat("a ", printable(std::string_view(request.method_string()).substr(0, 20)));
  return parser.is_done() ? "" : "a request with a body";
}

/// The next hop gets the body in the framing that was parsed here, and in no other.
template <class Parser>
void drop_fields_of_this_hop(Parser& parser) {
  auto& message = parser.get();
  for (const field name : {field::connection, field::keep_alive, field::proxy_connection,
                           field::proxy_authorization, field::te, field::trailer, field::upgrade,
                           field::transfer_encoding, field::http2_settings, field::alt_svc})
    message.erase(name);
  if (parser.chunked()) message.chunked(true);
  if (parser.content_length()) message.content_length(parser.content_length());
}

class Conversation {
 public:
  Conversation(const Proxy& proxy, Wire client) : proxy_(proxy), client_(std::move(client)) {}

  void run(const Destination& forwarded) {
    try {
      if (!forwarded.host.empty()) enter_tunnel(forwarded, "");
      while (is_open_) serve_request();
    } catch (const Denied& denied) {
      refuse(denied.what());
    } catch (const Interrupted&) {
      return;
    } catch (const std::exception& error) {
      if (stage_ == Stage::reading) answer(http::status::bad_request, error.what());
      if (stage_ == Stage::asking) {
        const std::string text = cat("cannot reach ", asked_.text(), ": ", error.what());
        proxy_.tallies.note(text);
        answer(http::status::bad_gateway, text);
      }
    }
    client_.wire.finish();
  }

 private:
  /// Who is at fault if something fails. Once an answer has begun, no other can be sent.
  enum class Stage { reading, asking, answering };

  void answer(http::status status, const std::string& text) {
    http::response<http::string_body> response(status, 11, cat("cordon: ", text, '\n'));
    // For a CONNECT, most programs show only this.
    response.reason(cat(std::string_view(obsolete_reason(status)), " (cordon: ", text, ")"));
    response.set(field::content_type, "text/plain");
    response.keep_alive(false);
    response.prepare_payload();
    boost::system::error_code gone;
    http::write(client_, response, gone);
  }

  void refuse(const std::string& why) {
    const std::string name = asked_.port == 80 || asked_.port == 443
                                 ? asked_.text().substr(0, asked_.text().rfind(':'))
                                 : asked_.text();
    std::string text = cat(asked_.text(), " is refused: ", why);
    if (needs_ == Access::full && proxy_.rules.is_for_fetch) needs_.reset();
    if (needs_) {
      text += cat("; the operator can grant it with ",
                  proxy_.rules.is_for_fetch ? "--build-host "
                  : needs_ == Access::full  ? "--allow-host "
                                            : "--allow-read or --allow-host ",
                  name);
    }
    proxy_.tallies.count(asked_, false);
    proxy_.tallies.note(text);
    answer(http::status::forbidden, text);
  }

  [[noreturn]] void deny(const std::string& why, std::optional<Access> needs) {
    needs_ = needs;
    throw Denied(why);
  }

  Destination read_destination(std::string_view authority, std::uint16_t usual_port) {
    if (const auto parsed = policy::parse_destination(authority, usual_port)) return *parsed;
    asked_ = {printable(authority.substr(0, 100))};
    deny("it is not a plain host and port", {});
  }

  const policy::Grant& grant_for(const Destination& destination) {
    asked_ = destination;
    needs_ = Access::read;
    const policy::Grant* grant = policy::find_grant(proxy_.rules.grants, destination);
    if (grant == nullptr) throw Denied("the sandbox may not reach it");
    return *grant;
  }

  /// With `as_tunnel`, the wire leads to the destination itself also where there is a proxy.
  void reach(const Destination& destination, bool as_tunnel) {
    stage_ = Stage::asking;
    server_.reset();
    const int stop_fd = client_.wire.stop_fd();
    route_ = find_route(destination, grant_for(destination), !as_tunnel, stop_fd);
    proxy_.tallies.count(destination, true);
    server_.emplace(connect(route_, stop_fd));
    if (!route_.is_proxy || !as_tunnel) return;
    http::request<http::empty_body> request(http::verb::connect, destination.text(), 11);
    request.set(field::host, destination.text());
    if (!route_.proxy_authorization.empty())
      request.set(field::proxy_authorization, route_.proxy_authorization);
    boost::system::error_code error;
    http::write(*server_, request, error);
    ResponseParser response;
    response.skip(true);
    if (!server_->read_header(response) || response.get().result_int() / 100 != 2)
      throw std::runtime_error(cat("this machine's proxy answers ", response.get().result_int()));
    route_.is_proxy = false;
  }

  void enter_tunnel(const Destination& destination, std::string_view greeting) {
    const bool is_full = grant_for(destination).access == Access::full;
    stage_ = Stage::asking;
    if (is_full) reach(destination, true);
    stage_ = Stage::answering;
    client_.wire.write(greeting);
    if (is_full) {
      const auto early = [](const HttpWire& from) {
        return std::string_view(static_cast<const char*>(from.unread.data().data()),
                                from.unread.size());
      };
      server_->wire.write(early(client_));
      client_.wire.write(early(*server_));
      join_wires(client_.wire, server_->wire);
      is_open_ = false;
      return;
    }
    constexpr char tls_handshake = 0x16;
    tunnel_ = {destination, client_.unread.size() == 0 && client_.wire.peek() == tls_handshake};
    if (tunnel_->uses_tls) client_.wire.start_tls(proxy_.certificates.as_server(destination.host));
  }

  /// Leaves the request with only a path as its target.
  Origin origin_of(Header& request) {
    Origin origin = tunnel_.value_or(Origin());
    if (!tunnel_ || !request.target().starts_with('/')) {
      // Only the start is a URL's business: programs put all kinds of characters into a query.
      const std::string target = request.target();
      const auto path = std::min(target.find_first_of("/?", target.find("//") + 2), target.size());
      const auto url = document::parse_url(target.substr(0, path));
      if (!url || !is_one_of(url->scheme, {"http", "https"}))
        throw std::runtime_error("this is a proxy for HTTP, and takes whole URLs");
      origin.uses_tls = url->scheme == "https";
      asked_ = origin.destination = read_destination(url->authority, origin.usual_port());
      if (url->userinfo) deny("its URL has a user's name", {});
      request.target(target[path] == '/' ? target.substr(path) : "/" + target.substr(path));
    }
    asked_ = origin.destination;
    const auto named = policy::parse_destination(request[field::host], origin.usual_port());
    if ((tunnel_ && origin != tunnel_) || request.count(field::host) > 1 ||
        (request.count(field::host) == 1 && named != origin.destination))
      deny("the request names another host", {});
    return origin;
  }

  void prepare(RequestParser& parser, const Origin& origin) const {
    Header& request = parser.get();
    drop_fields_of_this_hop(parser);
    request.version(11);
    const std::string whole = origin.destination.text();
    request.set(field::host, origin.destination.port == origin.usual_port()
                                 ? whole.substr(0, whole.rfind(':'))
                                 : whole);
    for (const policy::Credential& credential : proxy_.rules.credentials) {
      if (Origin{credential.destination, credential.uses_tls} == origin)
        request.set(field::authorization, credential.authorization);
    }
    if (!route_.is_proxy) return;
    request.target(
        cat("http://", std::string_view(request[field::host]), std::string_view(request.target())));
    if (!route_.proxy_authorization.empty())
      request.set(field::proxy_authorization, route_.proxy_authorization);
  }

  void open_server(const Origin& origin) {
    reach(origin.destination, origin.uses_tls);
    if (origin.uses_tls)
      server_->wire.start_tls(proxy_.certificates.as_client(origin.destination.host));
    served_ = origin;
  }

  void serve_request() {
    stage_ = Stage::answering;
    if (client_.unread.size() == 0 && !client_.wire.has_tls() && !client_.wire.peek()) {
      is_open_ = false;
      return;
    }
    stage_ = Stage::reading;
    RequestParser request;
    is_open_ = client_.read_header(request);
    if (!is_open_) return;
    Header& header = request.get();
    if (header.method() == http::verb::connect && !tunnel_)
      return enter_tunnel(read_destination(header.target(), 0), "HTTP/1.1 200 OK\r\n\r\n");
    const Origin origin = origin_of(header);
    const bool only_reads = grant_for(origin.destination).access == Access::read;
    if (only_reads) {
      if (const std::string other = why_not_a_read(request); !other.empty())
        deny(cat("it may only be read, and this is ", other), Access::full);
      for (const char* name : {"X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override"})
        header.erase(name);
    }
    const bool is_old = header.version() < 11;
    const bool stays = request.keep_alive() && !is_old;
    if (header.erase(field::expect) > 0) client_.wire.write("HTTP/1.1 100 Continue\r\n\r\n");
    constexpr std::uint64_t largest_git_request = 16U << 20U;
    ask(request, origin, only_reads ? largest_git_request : UINT64_MAX);
    pass_answer_on(stays, is_old);
  }

  /// A server may close a connection that was idle, so a request without a body is sent again.
  void ask(RequestParser& request, const Origin& origin, std::uint64_t most_bytes) {
    const bool reuses = server_ && served_ == origin && request.is_done();
    if (!reuses) open_server(origin);
    stage_ = Stage::asking;
    prepare(request, origin);
    const auto send = [&] {
      server_->pass_on(client_, request, most_bytes);
      do {
        response_.emplace().skip(request.get().method() == http::verb::head);
        if (!server_->read_header(*response_)) throw std::runtime_error("it sent no answer");
      } while (response_->get().result_int() / 100 == 1);
    };
    try {
      send();
    } catch (const std::runtime_error&) {
      if (!reuses) throw;
      open_server(origin);
      send();
    }
  }

  void pass_answer_on(bool stays, bool is_old) {
    stage_ = Stage::answering;
    const bool server_stays = response_->keep_alive() && !response_->need_eof();
    is_open_ = stays && !response_->need_eof() && !proxy_.is_crowded();
    drop_fields_of_this_hop(*response_);
    auto& message = response_->get();
    message.version(11);
    if (is_old) message.chunked(false);
    message.keep_alive(is_open_);
    client_.pass_on(*server_, *response_);
    if (!server_stays) server_.reset();
  }

  const Proxy& proxy_;
  HttpWire client_;
  bool is_open_ = true;
  Stage stage_ = Stage::reading;
  std::optional<Origin> tunnel_;
  Destination asked_;
  std::optional<Access> needs_;  ///< What would allow that which is refused.
  Route route_;
  std::optional<HttpWire> server_;
  Origin served_;
  std::optional<ResponseParser> response_;
};

}  // namespace

void Proxy::serve(Wire client, const Destination& forwarded) const {
  Conversation(*this, std::move(client)).run(forwarded);
}

}  // namespace cordon::gateway
