// One stream to the relay: batches out, inputs and reports in.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "stagecrew/relay/v1/relay_service.grpc.pb.h"

namespace relay = stagecrew::relay::v1;

class Publisher {
 public:
  // Attaches to replace the world: the first batch must hold all of it, and the commit mark.
  Publisher(const std::shared_ptr<grpc::Channel>& channel, const std::string& ticket);
  ~Publisher();

  // Once this is true, make another Publisher.
  bool Broken() const { return broken_; }
  void Send(relay::Batch batch);
  // The inputs that have arrived since the last call.
  std::vector<relay::MemberInput> TakeInputs();

 private:
  void Receive();

  grpc::ClientContext context_;
  const std::unique_ptr<relay::RelayService::Stub> stub_;
  const std::unique_ptr<grpc::ClientReaderWriter<relay::PublishRequest, relay::PublishResponse>> stream_;
  std::atomic<bool> broken_ = false;
  std::mutex mutex_;  // guards inputs_
  std::vector<relay::MemberInput> inputs_;
  std::thread receiver_;
};
