#include "api/tracking.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "vector.h"

#define NEGLIGIBLE (-30)  // log odds against the best

struct runs {
    int classes, width, open;  // `open` runs have begun, the newest first
    double log_change;              // the log chance of a new visit to any one class
    double *sums;                   // [run, width]: of what each run has seen
    double *begun, *joint, *scale;  // [run, class]: log prior, log posterior, log normaliser
    double *means, *precisions;     // [width, class] and [run, width, class]
    double memory[];
};

struct runs *runs_new(int classes, int width, double change_chance) {
    size_t each = RUN_LONGEST_S * classes;
    size_t doubles = (RUN_LONGEST_S + classes + each) * width + 3 * each;
    struct runs *runs = calloc(1, sizeof *runs + doubles * sizeof(double));
    if (!runs) return NULL;
    *runs = (struct runs){classes, width, .log_change = log(change_chance / classes)};
    runs->sums = runs->memory;
    runs->begun = runs->sums + RUN_LONGEST_S * width;
    runs->joint = runs->begun + each, runs->scale = runs->joint + each;
    runs->means = runs->scale + each, runs->precisions = runs->means + width * classes;
    return runs;
}

void runs_free(struct runs *runs) { free(runs); }

void runs_forget(struct runs *runs) { runs->open = 0; }

void runs_expect(struct runs *runs, const double *means, const double *variances) {
    const int classes = runs->classes, width = runs->width;
    for (int run = 0; run < RUN_LONGEST_S; run++)
        for (int c = 0; c < classes; c++) {
            double product = 1, logs = 0, seconds = run + 1;
            for (int d = 0; d < width; d++) {
                double widening = 1 + seconds * variances[c * width + d];
                runs->means[d * classes + c] = means[c * width + d];
                runs->precisions[(run * width + d) * classes + c] = seconds / widening;
                if ((product *= widening) > 1e200) logs += log(product), product = 1;
            }
            runs->scale[run * classes + c] = -(logs + log(product)) / 2;
        }
}

// Every run has seen the newest second, so the likelihood of that alone cancels, and is left out.
INLINE double weigh_run(struct runs *runs, int run) {
    const int classes = runs->classes, width = runs->width;
    double *joint = runs->joint + run * classes, fit = 0, best = -INFINITY;
    for (int c = 0; c < classes; c++)
        joint[c] = runs->begun[run * classes + c] + runs->scale[run * classes + c];
    for (int d = 0; d < width; d++) {
        const double *precision = runs->precisions + (run * width + d) * classes;
        double sum = runs->sums[run * width + d], mean = sum / (run + 1);
        fit += sum * mean / 2;
        for (int c = 0; c < classes; c++) {
            double apart = mean - runs->means[d * classes + c];
            joint[c] -= precision[c] * apart * apart / 2;
        }
    }
    for (int c = 0; c < classes; c++) joint[c] += fit, best = joint[c] > best ? joint[c] : best;
    return best;
}

VECTORISED void runs_step(struct runs *runs, const double *observed, double *chances) {
    const int classes = runs->classes, width = runs->width;
    const int open = runs->open += runs->open < RUN_LONGEST_S;
    for (int run = open - 1; run >= 0; run--)
        for (int d = 0; d < width; d++)
            runs->sums[run * width + d] = observed[d] + (run ? runs->sums[(run - 1) * width + d] : 0);
    memmove(runs->begun + classes, runs->begun, (open - 1) * classes * sizeof(double));
    for (int c = 0; c < classes; c++) runs->begun[c] = runs->log_change;

    double best = -INFINITY, total = 0;
    for (int run = 0; run < open; run++) best = fmax(best, weigh_run(runs, run));
    for (int c = 0; c < classes; c++) {
        chances[c] = exp(NEGLIGIBLE);
        for (int at = c; at < open * classes; at += classes)
            if (runs->joint[at] - best > NEGLIGIBLE) chances[c] += expf(runs->joint[at] - best);
        total += chances[c];
    }
    for (int c = 0; c < classes; c++) chances[c] /= total;
    best += log(total);
    for (int at = 0; at < open * classes; at++) runs->begun[at] -= best;
    if (!isfinite(best)) runs_forget(runs);
}

VECTORISED void quantise(const float *x, int count, float scale, int zero_point, signed char *steps) {
    for (int i = 0; i < count; i++) {
        float step = rintf(x[i] / scale) + zero_point;
        steps[i] = step > -128 ? (step < 127 ? step : 127) : -128;
    }
}
