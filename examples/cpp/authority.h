// Holds one session at the session service: its lease, its decisions and its members.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "stagecrew/session/v1/session_service.grpc.pb.h"

namespace content = stagecrew::content::v1;
namespace session = stagecrew::session::v1;

// Every call throws std::runtime_error, with the service's sentence, if it is refused.
class Authority {
 public:
  // What the watch has brought so far.
  struct State {
    session::Session session;
    std::set<std::string> members;
    // Why this server must stop; empty while it holds the session.
    std::string lost;
  };

  // Creates the session, then heartbeats and watches it on threads of its own.
  Authority(const std::shared_ptr<grpc::Channel>& channel, session::CreateSessionRequest request);
  ~Authority();

  State Current() const;
  // The credential for the relay, renewed if the session service can be reached.
  std::string RelayTicket();
  session::Admission Admit(const std::string& member, const content::Install& install);
  void SetExperience(const std::string& experience, const std::string& reason);
  session::GetPlanResponse Plan();
  void ReportReady(int64_t revision);
  void End(const std::string& reason);

 private:
  using Stub = session::SessionService::Stub;
  template <class Request, class Response>
  using Method = grpc::Status (Stub::*)(grpc::ClientContext*, const Request&, Response*);

  template <class Request, class Response>
  grpc::Status Try(Method<Request, Response> method, Request request, Response* response);
  template <class Request, class Response>
  Response Call(Method<Request, Response> method, const Request& request);
  void KeepLease(std::chrono::milliseconds interval);
  void Watch();
  void Apply(const session::WatchSessionResponse& change);
  // Waits, and says whether to go on.
  bool Pause(std::chrono::milliseconds duration);

  const std::unique_ptr<Stub> stub_;
  const std::string game_, name_;
  int64_t epoch_ = 0;
  std::string ticket_;

  mutable std::mutex mutex_;  // guards the three fields below
  State state_;
  bool stopping_ = false;
  std::unique_ptr<grpc::ClientContext> watch_;

  std::condition_variable stop_;
  std::thread heartbeats_, watcher_;
};
