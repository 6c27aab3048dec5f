/* Holds a pod's namespaces open and reaps its orphans. */
#include <signal.h>
#include <stddef.h>

int main(void) {
  sigset_t stop;
  int received;
  sigemptyset(&stop);
  sigaddset(&stop, SIGINT);
  sigaddset(&stop, SIGTERM);
  sigprocmask(SIG_BLOCK, &stop, NULL);
  signal(SIGCHLD, SIG_IGN);
  return sigwait(&stop, &received);
}
