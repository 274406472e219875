// How to reach a cluster and prove who is calling, as the STAGECREW_* variables say.
#pragma once

#include <grpcpp/grpcpp.h>

#include <memory>
#include <string>

// A variable's value, or "".
std::string Environment(const char* name);

// A channel whose keepalive fits Stagecrew's servers. It throws std::runtime_error if a named file cannot be read.
std::shared_ptr<grpc::Channel> Connect(const std::string& address);

// Adds the server's token to a call, if there is one.
void Authorize(grpc::ClientContext* context);
