// The least that any tool must do to know that the benchmark's graph is up to date: it asks for the
// status of each source and output, on every core and from an open directory, and does nothing else.
// usage: stat_floor COMMANDS FILES_EACH THREADS

#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NAME_SIZE = 16 };

static int commands, files_each, sources, outputs;
static char (*file_names)[NAME_SIZE];
static atomic_int next_command;

static int open_directory(int parent, const char *name) {
    int directory = openat(parent, name, O_PATH);
    if (directory < 0) err(1, "%s", name);
    return directory;
}

static void look_at(int directory, const char *name) {
    struct stat status;
    if (fstatat(directory, name, &status, 0) != 0) err(1, "%s", name);
}

static void *work(void *unused) {
    for (int command; (command = next_command++) < commands;) {
        char name[NAME_SIZE];
        snprintf(name, sizeof name, "%d", command);
        int directory = open_directory(sources, name);
        for (int file = 0; file < files_each; file++) look_at(directory, file_names[file]);
        close(directory);
        look_at(outputs, name);
    }
    return unused;
}

int main(int count, char **words) {
    if (count != 4) errx(2, "usage: stat_floor COMMANDS FILES_EACH THREADS");
    commands = atoi(words[1]);
    files_each = atoi(words[2]);
    int threads = atoi(words[3]);
    sources = open_directory(AT_FDCWD, "src");
    outputs = open_directory(AT_FDCWD, "out");
    file_names = calloc(files_each, NAME_SIZE);
    for (int file = 0; file < files_each; file++) snprintf(file_names[file], NAME_SIZE, "%d.txt", file);

    pthread_t helpers[threads];
    for (int i = 1; i < threads; i++)
        if (pthread_create(&helpers[i], NULL, work, NULL) != 0) errx(1, "cannot start a thread");
    work(NULL);
    for (int i = 1; i < threads; i++) pthread_join(helpers[i], NULL);
    return 0;
}
