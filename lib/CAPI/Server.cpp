//===- Server.cpp - Compiling in another process --------------------------===//

#include "Server.h"

#include "Channel.h"
#include "kernel-c/Compiler.h"
#include "kernel/Isolation/Isolation.h"
#include "kernel/Runtime/Interrupt.h"

#include <csignal>
#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <filesystem>
#include <mutex>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace kernelopt;
using mlir::kernel::makeInternalError;

/// The server's end of the socket, in the server.
constexpr Channel toHost = {3};

void kernelopt::serve(Packet (*answer)(const Packet &)) {
  constexpr int idleMilliseconds = 60'000;
  while (toHost.awaitInput(idleMilliseconds)) {
    Result<Packet> request = toHost.receive();
    if (request.failed() || toHost.send({kernelGetBuildId()}).failed())
      break;
    // A host sends nothing while it waits, so any input is its end.
    setInterruptCheck([] { return toHost.awaitInput(0); });
    Packet reply;
    Status status = mlir::kernel::runIsolated([&] { reply = answer(*request); },
                                              mlir::kernel::OnInterrupt::Leave);
    setInterruptCheck(nullptr);
    if (status.failed()) {
      std::ignore = toHost.send({status.getError().message});
      std::_Exit(1);
    }
    reply.emplace_back();
    if (toHost.send(reply).failed())
      break;
  }
  std::_Exit(0);
}

static std::string findProgram() {
  Dl_info library = {};
  dladdr(reinterpret_cast<void *>(findProgram), &library);
  std::error_code ignored;
  return std::filesystem::weakly_canonical(library.dli_fname, ignored)
      .replace_filename("kernelopt-server");
}

/// Found as the library loads, before the host can change its folder.
static const std::string &program = *new std::string(findProgram());

/// What a new process would inherit, and a compile may depend on.
static std::string describeSurroundings() {
  std::error_code ignored;
  std::string text = std::filesystem::current_path(ignored);
  for (char **variable = environ; variable && *variable; ++variable)
    (text += '\0') += *variable;
  struct stat errors = {};
  fstat(STDERR_FILENO, &errors);
  rlimit memory = {};
  getrlimit(RLIMIT_AS, &memory);
  for (uint64_t number :
       {errors.st_dev, errors.st_ino, memory.rlim_cur, uint64_t(geteuid())})
    (text += '\0') += std::to_string(number);
  return text;
}

namespace {
/// A running server, as its host sees it.
struct Server {
  static Result<Server> start(std::string surroundings);
  /// Kills it, and says how it ended.
  std::string stop() const;

  pid_t process;
  Channel channel;
  std::string surroundings;
};

/// The servers that wait for work.
class Pool {
public:
  static Pool &get() {
    // Never destroyed: the servers see their sockets close.
    static Pool &pool = *new Pool;
    return pool;
  }

  std::optional<Server> take() {
    std::scoped_lock lock(mutex);
    if (idle.empty())
      return std::nullopt;
    Server server = std::move(idle.back());
    idle.pop_back();
    return server;
  }

  void add(Server server) {
    std::scoped_lock lock(mutex);
    idle.push_back(std::move(server));
  }

private:
  /// A forked child starts servers of its own.
  Pool() {
    pthread_atfork([] { get().mutex.lock(); }, [] { get().mutex.unlock(); },
                   [] {
                     for (const Server &server : std::exchange(get().idle, {}))
                       close(server.channel.socket);
                     get().mutex.unlock();
                   });
  }

  std::mutex mutex;
  std::vector<Server> idle;
};
} // namespace

Result<Server> Server::start(std::string surroundings) {
  auto refuse = [](int code) {
    return makeError(ErrorKind::Input, "cannot start the compiler, '" +
                                           program +
                                           "': " + strerrordesc_np(code));
  };
  std::array<int, 2> ends = {};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return refuse(errno);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, ends[1], toHost.socket);
  posix_spawn_file_actions_addclosefrom_np(&files, toHost.socket + 1);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY,
                                   0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY,
                                   0);
  // In a group of its own it does not hear the terminal's Ctrl-C, whose meaning
  // is for the host to decide.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP |
                                            POSIX_SPAWN_SETSIGDEF |
                                            POSIX_SPAWN_SETSIGMASK);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);

  std::string name = program;
  std::array<char *, 2> arguments = {name.data(), nullptr};
  pid_t process = 0;
  int failure = posix_spawn(&process, name.c_str(), &files, &attributes,
                            arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  close(ends[1]);
  if (!failure)
    return Server{process, {ends[0]}, std::move(surroundings)};
  close(ends[0]);
  return refuse(failure);
}

std::string Server::stop() const {
  // A host may reap children itself, and then the id could be another's by now.
  int status = 0;
  pid_t ended = waitpid(process, &status, WNOHANG);
  if (ended == 0) {
    kill(-process, SIGKILL);
    ended = pid_t(TEMP_FAILURE_RETRY(waitpid(process, &status, 0)));
  }
  close(channel.socket);
  if (ended != process)
    return "its process ended";
  if (!WIFSIGNALED(status))
    return "its process ended with status " +
           std::to_string(WEXITSTATUS(status));
  return "its process was ended by signal " + std::to_string(WTERMSIG(status)) +
         (WTERMSIG(status) == SIGKILL ? ", perhaps for lack of memory" : "");
}

/// Sends the request, and waits until the server has taken it up.
static Result<Packet> submit(const Server &server, const Packet &request) {
  if (Status sent = server.channel.send(request); sent.failed())
    return std::move(sent.getError());
  return server.channel.receive();
}

static bool isInterrupt(const Error &error) {
  return error.kind == ErrorKind::Interrupted;
}

static Result<Packet> awaitReply(Server server) {
  Result<Packet> reply = server.channel.receive();
  if (reply.failed()) {
    std::string ending = server.stop();
    return isInterrupt(reply.getError()) ? reply.getError()
                                         : makeInternalError(ending);
  }
  if (!reply->back().empty()) {
    server.stop();
    return Error{ErrorKind::Input, reply->back()};
  }
  reply->pop_back();
  Pool::get().add(std::move(server));
  return reply;
}

Result<Packet> kernelopt::askServer(const Packet &request) {
  std::string surroundings = describeSurroundings();
  // One that has waited may be out of date, or have ended meanwhile.
  while (std::optional<Server> server = Pool::get().take()) {
    if (server->surroundings != surroundings) {
      server->stop();
      continue;
    }
    Result<Packet> taken = submit(*server, request);
    if (!taken.failed())
      return awaitReply(std::move(*server));
    server->stop();
    if (isInterrupt(taken.getError()))
      return taken;
  }

  Result<Server> server = Server::start(std::move(surroundings));
  if (server.failed())
    return std::move(server.getError());
  Result<Packet> build = submit(*server, request);
  if (!build.failed() && build->front() == kernelGetBuildId())
    return awaitReply(std::move(*server));
  std::string ending = server->stop();
  if (build.failed() && isInterrupt(build.getError()))
    return build;
  return makeError(ErrorKind::Input,
                   "cannot start the compiler, '" + program + "': " +
                       (build.failed() ? ending
                                       : "kernelopt was replaced after this "
                                         "process loaded it; start again"));
}
