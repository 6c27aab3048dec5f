/* Holds a pod's namespaces open and reaps its orphans. */
#include <signal.h>
#include <stddef.h>
#include <string.h>

int main(int count, char **arguments) {
  sigset_t stop;
  int received;
  /* kubeadm's upgrade runs "pause -v" as a Job that must end. */
  if (count > 1 && strcmp(arguments[1], "-v") == 0) return 0;
  sigemptyset(&stop);
  sigaddset(&stop, SIGINT);
  sigaddset(&stop, SIGTERM);
  sigprocmask(SIG_BLOCK, &stop, NULL);
  signal(SIGCHLD, SIG_IGN);
  return sigwait(&stop, &received);
}
