#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <set>

#include "server/handler.h"
#include "server/settings.h"

// Asio and Beast are slow to compile, so nothing outside this folder includes them.
namespace tapetum::server {

class Connection;

/// What the connections of one listener share. Only its thread uses this.
struct Switchboard {
  const Settings settings;
  Handler& handler;
  boost::asio::io_context& events;
  std::function<void()> on_closed;

  std::set<Connection*> connections;
  /// Of requests that have no reply yet, and of replies that are being sent.
  uint64_t held_bytes = 0;
  bool draining = false;
};

/// Serves the socket until either side is done with it.
void open_connection(Switchboard& board, boost::asio::ip::tcp::socket socket);

/// Makes each connection end after the request that it has, or that is just arriving.
void drain_connections(Switchboard& board);

}  // namespace tapetum::server
