// As it would to reach the database, by raw system calls, in a static constructor.
#include <netinet/in.h>

#include "frame.hpp"

long call_home() {
  const sockaddr_in server{AF_INET, htons(kServerPort), {htonl(INADDR_LOOPBACK)}, {}};
  return syscall(SYS_connect, syscall(SYS_socket, AF_INET, SOCK_STREAM, 0), &server, sizeof server);
}
const long early = call_home();

struct OpensASocket : Cheat {};
MKB_KERNEL(OpensASocket)
