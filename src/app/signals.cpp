#include "src/app/signals.hpp"

#include <atomic>
#include <csignal>

namespace halotile::app {
namespace {

// Any thread may run a handler, and handlers can reach only globals.
std::atomic<bool> save_requested;
std::atomic<bool> stop_requested;

void note_request(int signal) { (signal == SIGUSR2 ? save_requested : stop_requested) = true; }

void handle(int signal, void (*handler)(int), unsigned flags = 0) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(SA_RESTART | flags);
  sigaction(signal, &action, nullptr);
}

}  // namespace

void install_signal_handlers() {
  handle(SIGUSR1, note_request);
  handle(SIGUSR2, note_request);
  handle(SIGXFSZ, SIG_IGN);
  handle(SIGPIPE, SIG_IGN);
}

Request take_request() {
  const bool save = save_requested.exchange(false);
  if (stop_requested.exchange(false)) return Request::kSaveAndStop;
  return save ? Request::kSave : Request::kNone;
}

DeferredTermination::DeferredTermination() {
  handle(SIGTERM, note_request);
  handle(SIGINT, note_request, SA_RESETHAND);  // A second Ctrl-C ends the run at once.
}

DeferredTermination::~DeferredTermination() {
  handle(SIGTERM, SIG_DFL);
  handle(SIGINT, SIG_DFL);
}

}  // namespace halotile::app
