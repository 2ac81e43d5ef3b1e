// All access to a cluster goes through kubectl, and so has the user's rights and login methods.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/json.h"

namespace amvgpu::console {

// kubectl's own flags, such as "--context=prod".
using Access = std::vector<std::string>;

// Returns its standard output. An error holds its standard error, unless it may prompt the user.
StatusOr<std::string> RunKubectl(const Access& access, const std::vector<std::string>& arguments,
                                 bool may_prompt = false);

// The merged kubeconfig, with its credentials masked. With `only_current`, of one context.
StatusOr<json::value> ViewKubeconfig(const Access& access, bool only_current);

// `kubectl proxy` on a socket in a folder that only this user may enter, so that nobody else can
// borrow the login. Both go with this object, or with this process however it ends.
class Proxy {
 public:
  static StatusOr<std::unique_ptr<Proxy>> Start(const Access& access);
  ~Proxy();

  std::string socket_path() const { return folder_ + "/api"; }

 private:
  std::string folder_;
  pid_t kubectl_ = 0;
  pid_t cleaner_ = 0;  // a shell that cleans up if this process dies, which ends its input
  Descriptor to_cleaner_;
};

}  // namespace amvgpu::console
