// HTTP messages on a wire, through Boost.Beast. Only the gateway's own sources include this.
#pragma once

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>

#include "gateway/wire.hpp"

namespace cordon::gateway {

namespace http = boost::beast::http;
using RequestParser = http::request_parser<http::buffer_body>;
using ResponseParser = http::response_parser<http::buffer_body>;

/// What Beast reads from and writes to. Failures throw.
class HttpWire {
 public:
  explicit HttpWire(Wire connected) : wire(std::move(connected)) { unread.reserve(64U << 10U); }

  template <class Buffers>
  std::size_t read_some(const Buffers& buffers, boost::system::error_code& error) {
    const auto first = *boost::asio::buffer_sequence_begin(buffers);
    const std::size_t count = wire.read({static_cast<char*>(first.data()), first.size()});
    error = count == 0 ? boost::asio::error::eof : boost::system::error_code();
    return count;
  }
  template <class Buffers>
  std::size_t write_some(const Buffers& buffers, boost::system::error_code& error) {
    joined_.resize(boost::asio::buffer_size(buffers));
    boost::asio::buffer_copy(boost::asio::buffer(joined_), buffers);
    wire.write(joined_);
    error = {};
    return joined_.size();
  }
  // Beast asks for these, and calls only the two above.
  template <class Buffers>
  std::size_t read_some(const Buffers& buffers);
  template <class Buffers>
  std::size_t write_some(const Buffers& buffers);

  /// False if the connection ended before the message began.
  template <class Parser>
  bool read_header(Parser& parser) {
    constexpr std::uint32_t largest_header = 64U << 10U;
    parser.header_limit(largest_header);
    parser.body_limit(UINT64_MAX);
    boost::system::error_code error;
    http::read_header(*this, unread, parser, error);
    if (error && error != http::error::end_of_stream) throw std::runtime_error(error.message());
    return !error;
  }

  /// Sends the message whose header `parser` holds, while the rest of it comes from `source`.
  template <bool is_request>
  void pass_on(HttpWire& source, http::parser<is_request, http::buffer_body>& parser,
               std::uint64_t most_bytes, Mask mask = {}) {
    http::serializer<is_request, http::buffer_body> serializer(parser.get());
    const auto check = [](const boost::system::error_code& error) {
      if (error && error != http::error::need_buffer) throw std::runtime_error(error.message());
    };
    boost::system::error_code error;
    http::write_header(*this, serializer, error);
    check(error);
    if (parser.is_done()) return;
    piece_.resize(64U << 10U);
    auto& body = parser.get().body();
    while (!serializer.is_done()) {
      body = {piece_.data(), piece_.size(), true};
      if (!parser.is_done()) http::read_some(source, source.unread, parser, error);
      check(error);
      const std::size_t count = piece_.size() - body.size;
      if (count > most_bytes) throw std::runtime_error("the body is too large");
      most_bytes -= count;
      std::string masked = mask.empty() ? "" : mask.next({piece_.data(), count}, parser.is_done());
      const std::span<char> out = mask.empty() ? std::span(piece_.data(), count) : masked;
      if (out.empty() && !parser.is_done()) continue;
      body = {out.empty() ? nullptr : out.data(), out.size(), !parser.is_done()};
      http::write(*this, serializer, error);
      check(error);
    }
  }

  /// What was read past the last message.
  std::string_view early() const {
    return {static_cast<const char*>(unread.data().data()), unread.size()};
  }

  Wire wire;
  boost::beast::flat_buffer unread;

 private:
  std::string joined_;
  std::vector<char> piece_;
};

}  // namespace cordon::gateway
