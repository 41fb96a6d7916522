#pragma once

#include <map>
#include <memory>
#include <string>

#include "node/runtime/node.h"

namespace rollway {

// Objects that components share by key, such as one producer for each Kafka configuration. An object lives
// while a component holds it, so it passes from one version of a topology to the next.
template <typename T>
class SharedByKey : public Resource {
 public:
  explicit SharedByKey(Node& /*node*/) {}

  // The object with this key. If there is none, `make` returns a new one as a std::shared_ptr<T>.
  template <typename Make>
  std::shared_ptr<T> get(const std::string& key, Make make) {
    std::erase_if(objects_, [](const auto& entry) { return entry.second.expired(); });
    std::shared_ptr<T> object = objects_[key].lock();
    if (!object) objects_[key] = object = make();
    return object;
  }

 private:
  std::map<std::string, std::weak_ptr<T>> objects_;
};

}  // namespace rollway
