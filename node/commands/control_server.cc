#include "node/commands/control_server.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "shared/base/text.h"

namespace rollway {
namespace {

constexpr size_t kMaxRequestSize = 64 * kKiB;
constexpr size_t kMaxAnswerSize = 256 * kMiB;
constexpr Millis kClientTimeout = 30s;

// A socket's path may have only 107 bytes, so it is reached through a descriptor of its folder.
struct SocketAddress {
  explicit SocketAddress(const std::string& data_dir) : folder(open_file(data_dir, O_PATH | O_DIRECTORY)) {
    fmt::format_to(address.sun_path, "/proc/self/fd/{}/control.sock", folder.get());
  }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  Fd folder;
  sockaddr_un address{AF_UNIX, {}};
};

}  // namespace

class ControlServer::Client {
 public:
  Client(ControlServer& control, Fd socket)
      : control_(control),
        socket_(std::move(socket)),
        watch_(control.node_.loop, socket_.get()),
        deadline_(control.node_.loop) {
    deadline_.start(kClientTimeout, [this] { close(); });
    watch_.when_readable([this] { read(); });
  }

 private:
  void read() {
    std::array<char, 4 * kKiB> block;
    const ssize_t count = ::read(socket_.get(), block.data(), block.size());
    if (count == 0 || (count < 0 && errno != EAGAIN) || text_.size() > kMaxRequestSize) return close();
    if (count > 0) text_.append(block.data(), count);
    if (text_.find('\n') == std::string::npos) return watch_.when_readable([this] { read(); });

    deadline_.cancel();
    const Reply reply = lifetime_.guard([this](const Json& answer) {
      text_ = answer.dump() + '\n';
      deadline_.start(kClientTimeout, [this] { close(); });
      watch_.when_writable([this] { write(); });
    });
    try {
      const std::string line(trim(text_));
      const size_t space = line.find(' ');
      const auto handler = control_.handlers_.find(line.substr(0, space));
      if (handler == control_.handlers_.end())
        throw Error("this node does not know the request {}", quote(line));
      handler->second(space == std::string::npos ? Json() : Json::parse(line.substr(space)), reply);
    } catch (const Error& error) {
      reply(Json::object({{"failed", error.what()}}));
    }
  }

  void write() {
    const ssize_t count = ::send(socket_.get(), text_.data(), text_.size(), MSG_NOSIGNAL);
    if (count > 0) text_.erase(0, count);
    if (text_.empty() || (count < 0 && errno != EAGAIN)) return close();
    watch_.when_writable([this] { write(); });
  }

  void close() { control_.clients_.erase(this); }

  ControlServer& control_;
  Fd socket_;
  Watch watch_;
  Timer deadline_;
  std::string text_;
  Lifetime lifetime_;
};

ControlServer::ControlServer(Node& node) : node_(node), retry_(node.loop) {}

ControlServer::~ControlServer() {
  if (socket_) ::unlink((node_.settings.data_dir + "/control.sock").c_str());
}

void ControlServer::serve(const std::string& command, Handler handler) {
  handlers_[command] = std::move(handler);
}

void ControlServer::listen() {
  const SocketAddress position(node_.settings.data_dir);
  ::unlink(position.address.sun_path);
  socket_ = Fd(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (::fchmod(socket_.get(), 0600) != 0 ||
      ::bind(socket_.get(), position.get(), sizeof position.address) != 0 ||
      ::listen(socket_.get(), 16) != 0) {
    throw system_error("cannot listen on", node_.settings.data_dir + "/control.sock");
  }
  watch_.emplace(node_.loop, socket_.get());
  accept();
}

void ControlServer::accept() {
  while (Fd socket{::accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)}) {
    auto client = std::make_unique<Client>(*this, std::move(socket));
    Client* const key = client.get();
    clients_.emplace(key, std::move(client));
  }
  // Out of descriptors, the socket stays readable: waiting for that would spin.
  if (errno != EAGAIN) return retry_.start(100ms, [this] { accept(); });
  watch_->when_readable([this] { accept(); });
}

std::optional<Json> ask_node(const std::string& data_dir, const std::string& command, const Json& request) {
  const SocketAddress position(data_dir);
  const std::string name = data_dir + "/control.sock";
  const Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (::connect(socket.get(), position.get(), sizeof position.address) != 0) {
    if (errno == ENOENT || errno == ECONNREFUSED) return std::nullopt;
    throw system_error("cannot connect to", name);
  }
  write_all(socket, fmt::format("{} {}\n", command, request.dump()), name);
  const std::string text = read_all(socket, kMaxAnswerSize, name);
  if (text.empty()) throw Error("the node in {} stopped before it answered", data_dir);
  Json answer = Json::parse(text);
  if (answer["failed"].is_text()) throw Error(answer["failed"].text());
  return answer;
}

Fd lock_data_folder(const std::string& data_dir) {
  const std::string path = data_dir + "/lock";
  Fd lock = open_file(path, O_RDWR | O_CREAT);
  // A record lock, unlike flock, is not inherited by children, and tells who holds it.
  struct flock whole{};
  whole.l_type = F_WRLCK;
  if (::fcntl(lock.get(), F_SETLK, &whole) == 0) return lock;
  if (errno != EAGAIN && errno != EACCES) throw system_error("cannot lock", path);
  ::fcntl(lock.get(), F_GETLK, &whole);
  throw Error("the data folder {} is in use by process {}; stop it, or give each node its own --data-dir",
              data_dir, whole.l_pid);
}

}  // namespace rollway
