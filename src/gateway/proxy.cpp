#include "gateway/proxy.hpp"

#include "base/document/url.hpp"
#include "base/model/refusal.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "gateway/headers.hpp"
#include "gateway/route.hpp"

namespace cordon::gateway {
namespace {

using Access = policy::Grant::Access;
using http::field;
using policy::Destination;
using Header = http::request_header<>;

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
    const std::string text = proxy_.rules.refusal(asked_, why, needs_);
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
    if (grant == nullptr) throw Denied(not_granted);
    return *grant;
  }

  /// A program may take the proxy to its own sandbox, where it needs no grant.
  Access access_to(const Destination& destination) {
    asked_ = destination;
    return proxy_.rules.is_inside(destination) ? Access::full : grant_for(destination).access;
  }

  void reach_inside(const Destination& destination) {
    const bool is_exact =
        policy::is_address(destination.host) && policy::is_loopback(destination.host);
    Wire wire(proxy_.dial_inside({is_exact ? destination.host : "", destination.port}),
              client_.wire.stop_fd());
    if (char greeting = 0; wire.read({&greeting, 1}) == 0) {
      if (!policy::is_loopback(destination.host))
        throw std::runtime_error("nothing in the sandbox listens there");
      deny("nothing in the sandbox listens there, and it may not reach the host's", Access::read);
    }
    route_ = {};
    server_.emplace(std::move(wire));
  }

  /// With `as_tunnel`, the wire leads to the destination itself also where there is a proxy.
  void reach(const Destination& destination, bool as_tunnel) {
    stage_ = Stage::asking;
    server_.reset();
    if (proxy_.rules.is_inside(destination)) return reach_inside(destination);
    const int stop_fd = client_.wire.stop_fd();
    route_ = find_route(destination, grant_for(destination), !as_tunnel, proxy_.resolver, stop_fd);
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

  void join(Mask mask) {
    server_->wire.write(client_.early());
    client_.wire.write(mask.next(server_->early(), false));
    join_wires(client_.wire, server_->wire, std::move(mask));
    is_open_ = false;
  }

  /// It is left unread only if any bytes may pass, and no secret is to be put in.
  void enter_tunnel(const Destination& destination, std::string_view greeting) {
    const bool is_unread = access_to(destination) == Access::full && mask_for(destination).empty();
    if (is_unread) reach(destination, true);
    stage_ = Stage::answering;
    client_.wire.write(greeting);
    if (is_unread) return join({});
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
      if (!url || !is_one_of(url->scheme, {"http", "https", "ws", "wss"}))
        throw std::runtime_error("this is a proxy for HTTP, and takes whole URLs");
      origin.uses_tls = is_one_of(url->scheme, {"https", "wss"});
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

  /// Empty unless secrets go there.
  Mask mask_for(const Destination& destination) const {
    return proxy_.rules.is_inside(destination) ? Mask() : proxy_.keyring.mask_for(destination);
  }

  void prepare(RequestParser& parser, const Origin& origin) {
    Header& request = parser.get();
    drop_fields_of_this_hop(parser);
    request.version(11);
    if (!upgrade_.empty()) {
      request.set(field::connection, "Upgrade");
      request.set(field::upgrade, upgrade_);
    }
    needs_.reset();
    secrets_.clear();
    if (!mask_.empty()) secrets_ = put_in_secrets(request, origin, proxy_.keyring);
    may_authorize_ = proxy_.rules.is_for_fetch && !mask_.empty() && secrets_.empty();
    const Destination& destination = origin.destination;
    request.set(field::host, destination.port == origin.usual_port()
                                 ? Destination{destination.host}.text()
                                 : destination.text());
    for (const policy::Credential& credential : proxy_.rules.credentials) {
      if (Origin{credential.destination, credential.uses_tls} != origin) continue;
      request.set(field::authorization, credential.authorization);
      may_authorize_ = false;
    }
    authorize(request, origin);
  }

  /// False if there is nothing new to try.
  bool authorize(Header& request, const Origin& origin) {
    const auto known = may_authorize_ ? proxy_.keyring.authorization_for(origin) : std::nullopt;
    if (!known || request[field::authorization] == known->text) return false;
    request.set(field::authorization, known->text);
    secrets_ = known->names;
    return true;
  }

  void address_to_hosts_proxy(Header& request) const {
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
    const bool only_reads = access_to(origin.destination) == Access::read;
    if (only_reads) {
      if (const std::string other = why_not_a_read(request); !other.empty())
        deny(cat("it may only be read, and this is ", other), Access::full);
      for (const char* name : {"X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override"})
        header.erase(name);
    }
    mask_ = mask_for(origin.destination);
    upgrade_ = upgrade_of(header);
    // Another protocol may compress what it sends, which could then not be masked.
    if (!mask_.empty() && lowercase(upgrade_) != "websocket") upgrade_.clear();
    const bool is_old = header.version() < 11;
    const bool stays = request.keep_alive() && !is_old;
    if (header.erase(field::expect) > 0) client_.wire.write("HTTP/1.1 100 Continue\r\n\r\n");
    constexpr std::uint64_t largest_git_request = 16U << 20U;
    ask(request, origin, only_reads ? largest_git_request : UINT64_MAX);
    if (!mask_.empty()) mask_header(*response_, mask_);
    is_upgraded() ? pass_upgrade_on() : pass_answer_on(stays, is_old);
  }

  void send(RequestParser& request, std::uint64_t most_bytes) {
    for (const std::string& name : secrets_) proxy_.tallies.note_secret(asked_, name);
    server_->pass_on(client_, request, most_bytes);
    do {
      response_.emplace().skip(request.get().method() == http::verb::head);
      if (!server_->read_header(*response_)) throw std::runtime_error("it sent no answer");
    } while (response_->get().result_int() / 100 == 1 && !is_upgraded());
  }

  bool is_upgraded() const {
    return !upgrade_.empty() && response_->get().result() == http::status::switching_protocols;
  }

  /// A request without a body is sent again if the server has closed a connection that was idle,
  /// and if it asks a fetch for a credential.
  void ask(RequestParser& request, const Origin& origin, std::uint64_t most_bytes) {
    const bool can_repeat = request.is_done();
    const bool reuses = server_ && served_ == origin && can_repeat;
    stage_ = Stage::asking;
    prepare(request, origin);
    if (!reuses) open_server(origin);
    if (route_.is_proxy) address_to_hosts_proxy(request.get());
    try {
      send(request, most_bytes);
    } catch (const std::runtime_error&) {
      if (!reuses) throw;
      open_server(origin);
      send(request, most_bytes);
    }
    if (!proxy_.rules.is_for_fetch || !asks_for_credential()) return;
    if (may_authorize_)
      proxy_.keyring.note_challenge(origin, response_->get()[field::www_authenticate]);
    if (can_repeat && authorize(request.get(), origin)) {
      open_server(origin);
      send(request, most_bytes);
    }
    if (!asks_for_credential()) return;
    proxy_.tallies.note(secrets_.empty()
                            ? cat(asked_.text(), " asks for a credential, which --secret NAME@",
                                  asked_.text(), " gives")
                            : cat(asked_.text(), " does not accept the secret ", secrets_.front()));
  }

  bool asks_for_credential() const {
    return response_->get().result() == http::status::unauthorized;
  }

  void pass_upgrade_on() {
    stage_ = Stage::answering;
    client_.pass_on(*server_, *response_, 0);
    join(mask_);
  }

  void pass_answer_on(bool stays, bool is_old) {
    stage_ = Stage::answering;
    const bool server_stays = response_->keep_alive() && !response_->need_eof();
    is_open_ = stays && !response_->need_eof();
    drop_fields_of_this_hop(*response_);
    auto& message = response_->get();
    message.version(11);
    if (is_old) message.chunked(false);
    message.keep_alive(is_open_);
    client_.pass_on(*server_, *response_, UINT64_MAX, mask_);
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

  // Of the request that is being served.
  Mask mask_;
  std::string upgrade_;
  std::vector<std::string> secrets_;  ///< The names of those that it carries.
  bool may_authorize_ = false;        ///< It is a fetch's, and brought no credential that is known.
  std::optional<ResponseParser> response_;
};

}  // namespace

void Proxy::serve(Wire client, const Destination& forwarded) const {
  Conversation(*this, std::move(client)).run(forwarded);
}

}  // namespace cordon::gateway
