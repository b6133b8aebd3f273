#include "pjrt/lanes.hpp"

#include <algorithm>

#include "core/completion.hpp"

namespace hilo::pjrt {
namespace {

constexpr std::size_t concurrent_runs = 32;

}  // namespace

Lanes::Lanes(const ClientConfig& config) {
  auto client = std::make_unique<Client>(config);
  const std::size_t per_client = client->devices().size();
  most_clients_ = std::max<std::size_t>(2, (concurrent_runs + per_client - 1) / per_client);
  lanes_ = std::vector<Lane>(most_clients_ * per_client);
  clients_.reserve(most_clients_);
  add_lanes_of(std::move(client));
}

void Lanes::add_lanes_of(std::unique_ptr<Client> client) {
  std::size_t count = lane_count_;
  for (PJRT_Device* device : client->devices()) {
    Lane& lane = lanes_.at(count++);
    lane.client = client.get();
    lane.client_index = clients_.size();
    lane.device = device;
  }
  clients_.push_back(std::move(client));
  lane_count_ = count;
}

Lane* Lanes::try_take(const Lane* preferred) noexcept {
  const auto is_won = [](Lane& lane) { return !lane.is_taken && !lane.is_taken.exchange(true); };
  if (preferred != nullptr) {
    if (Lane& lane = lanes_[preferred - lanes_.data()]; is_won(lane)) return &lane;
  }
  for (Lane& lane : std::span(lanes_).first(lane_count_)) {
    if (is_won(lane)) return &lane;
  }
  return nullptr;
}

Lanes::Lease Lanes::take(const Lane* preferred, std::chrono::nanoseconds patience) {
  Lane* lane = try_take(preferred);
  return Lease(lane != nullptr ? lane : wait_or_grow(patience), Release{this});
}

Lane* Lanes::wait_or_grow(std::chrono::nanoseconds patience) {
  std::unique_lock lock(mutex_);
  ++waiters_;
  bool may_grow = true;
  Lane* lane = try_take(nullptr);
  while (lane == nullptr) {
    const std::size_t releases_before = releases_;
    if (!may_grow || is_growing_ || clients_.size() == most_clients_) {
      changed_.wait(lock);
    } else if (changed_.wait_for(lock, patience) == std::cv_status::timeout && releases_ == releases_before &&
               !is_growing_ && clients_.size() < most_clients_) {
      is_growing_ = true;
      lock.unlock();
      std::unique_ptr<Client> client;
      may_grow = !failure_of([&] { client = std::make_unique<Client>(first_client().config()); });
      lock.lock();
      if (client) add_lanes_of(std::move(client));
      is_growing_ = false;
      changed_.notify_all();
    }
    lane = try_take(nullptr);
  }
  --waiters_;
  return lane;
}

void Lanes::release(Lane& lane) noexcept {
  lane.is_taken = false;
  if (waiters_ == 0) return;
  const std::lock_guard lock(mutex_);
  ++releases_;
  changed_.notify_one();
}

}  // namespace hilo::pjrt
