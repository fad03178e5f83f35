/* A Windows program for the tests to run. Its first argument says what it does. */
#include <stdio.h>
#include <string.h>
#include <windows.h>

/* It holds the file until it ends, so a test can tell whether it lives. */
static int hold(void) {
    CreateFileA("held", GENERIC_WRITE, 0, NULL, CREATE_ALWAYS, 0, NULL);
    Sleep(120000);
    return 0;
}

static int leave_a_child(DWORD then_sleep) {
    char line[] = "probe.exe hold";
    STARTUPINFOA start = {.cb = sizeof start};
    PROCESS_INFORMATION child;
    if (!CreateProcessA(NULL, line, NULL, NULL, FALSE, DETACHED_PROCESS, NULL, NULL, &start, &child)) return 1;
    while (GetFileAttributesA("held") == INVALID_FILE_ATTRIBUTES) Sleep(10);
    puts("started");
    fflush(stdout);
    Sleep(then_sleep);
    return 0;
}

int main(int count, char **words) {
    char name[MAX_PATH];
    if (!strcmp(words[1], "hold")) return hold();
    if (!strcmp(words[1], "leave")) return leave_a_child(0);
    if (!strcmp(words[1], "hang")) return leave_a_child(120000);
    if (!strcmp(words[1], "release")) return !DeleteFileA("held");
    if (!strcmp(words[1], "short")) return !GetShortPathNameA(words[2], name, sizeof name) || puts(name) < 0;
    for (int place = 2; place < count; place++) printf("[%s]", words[place]);
    return 7;
}
