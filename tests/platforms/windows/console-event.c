/* console-event PROCESS EVENT gives a test's server one of the CTRL_*_EVENT numbers.
 *
 * Windows delivers them by starting a thread of the process at CtrlRoutine, and so does this. No
 * documented call raises a close, a logoff or a shutdown for one process alone. */

#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

int main(int count, char **arguments) {
    if (count != 3) {
        fputs("usage: console-event PROCESS EVENT\n", stderr);
        return 2;
    }
    const DWORD id = strtoul(arguments[1], NULL, 10);
    const ULONG_PTR event = strtoul(arguments[2], NULL, 10);
    /* System libraries are at the same address in every process. */
    const FARPROC routine = GetProcAddress(GetModuleHandleA("kernelbase.dll"), "CtrlRoutine");
    const LPTHREAD_START_ROUTINE start = (LPTHREAD_START_ROUTINE)(void (*)(void))routine;
    const HANDLE process = OpenProcess(PROCESS_ALL_ACCESS, FALSE, id);
    const HANDLE thread =
        start && process ? CreateRemoteThread(process, NULL, 0, start, (void *)event, 0, NULL) : NULL;
    if (!thread) {
        fprintf(stderr, "error: cannot raise the event: %lu\n", GetLastError());
        return 1;
    }
    /* A handler of the other events does not return, since that would end the process. */
    if (event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT) {
        WaitForSingleObject(thread, INFINITE);
    }
    return 0;
}
