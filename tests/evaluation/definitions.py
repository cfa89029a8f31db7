"""Each metric as it is defined, with sets and loops."""

import math
from itertools import pairwise
from statistics import fmean


class Plain:
    def __init__(self, world, convention="cafa", *, known=False):
        self.world, self.convention = world, convention
        usual = [
            (term, target)
            for term, relation, target in world.links
            if relation != "has_part" and world.aspect[term] == world.aspect[target]
        ]
        self.roots = set(world.aspect) - {term for term, _ in usual}
        self.edges = usual if convention == "cafa" else [(t, p) for t, _, p in world.links]
        self.above = {term: _reach(term, self.edges) for term in world.aspect}
        self.labels, self.train = self._propagated(world.truth), self._propagated(world.train)
        self.known = self._propagated(world.known if known else [])
        trained = {t for _, term in world.train for t in _reach(term, usual)}
        self.untrained = set(world.aspect) - trained
        self.scores = {protein: {} for protein in world.taxon}
        for protein, term, score in world.predictions:
            for ancestor in self.above[term] if score else ():
                self.scores[protein][ancestor] = max(score, self.scores[protein].get(ancestor, 0))
        self.weights = world.weights if convention == "cafa" else self._paper_weights()

    def _propagated(self, pairs):
        return {
            protein: {t for owner, term in pairs if owner == protein for t in self.above[term]}
            for protein in self.world.taxon
        }

    def _paper_weights(self):
        sets = [*self.labels.values(), *self.train.values()]
        count = {term: sum(term in labels for labels in sets) for term in self.world.aspect}
        weights = {}
        for term in count:
            parents = [count[parent] for child, parent in self.edges if child == term]
            weights[term] = math.log2(min(parents) / count[term]) if parents and count[term] else 0
        return weights

    def open_terms(self, protein, aspect):
        terms = {term for term, found in self.world.aspect.items() if found == aspect}
        return terms - self.known[protein] - self.roots

    def proteins(self, aspect):
        roots = {root for root in self.roots if self.world.aspect[root] == aspect}
        roots = roots if self.convention == "cafa" else set()
        return [
            protein
            for protein, labels in self.labels.items()
            if labels & (self.open_terms(protein, aspect) | roots - self.known[protein])
        ]

    def point(self, aspect, threshold, weights):
        roots = {
            t for t in self.roots if self.world.aspect[t] == aspect and self.convention == "cafa"
        }
        precisions, recalls, missed, wrong, told = [], [], [], [], []
        for protein in self.proteins(aspect):
            terms = self.open_terms(protein, aspect) | roots - self.known[protein]
            true = self.labels[protein] & terms
            said = {t for t, score in self.scores[protein].items() if score >= threshold} & terms
            both, actual, all_said = (sum(weights[t] for t in s) for s in (true & said, true, said))
            precisions += [both / all_said] if all_said else []
            recalls.append(both / actual if actual else 0)
            missed.append(actual - both)
            wrong.append(all_said - both)
            told.append(all_said)
        p, r = fmean(precisions or [0]), fmean(recalls)
        f, s = 2 * p * r / (p + r) if p + r else 0, math.hypot(fmean(missed), fmean(wrong))
        return {
            "p": p,
            "r": r,
            "f": f,
            "s": s,
            "ic": fmean(told),
            "coverage": len(precisions) / len(recalls),
        }

    def by_protein(self, aspect):
        steps = range(101) if self.convention == "paper" else range(1, 100)
        ones = {term: term not in self.roots for term in self.weights}
        plain = [self.point(aspect, k / 100, ones) for k in steps]
        weighted = [self.point(aspect, k / 100, self.weights) for k in steps]
        best = max(range(len(steps)), key=lambda i: round(plain[i]["f"], 12))
        usable = [w for w, p in zip(weighted, plain, strict=True) if p["coverage"]]
        line = plain
        if self.convention == "cafa":
            line = [point for point in plain if point["coverage"]]
            line += [{"p": point["p"], "r": 0} for point in line[-1:]]
        return {
            "fmax": plain[best]["f"],
            "threshold": steps[best] / 100,
            "wfmax": max(point["f"] for point in weighted),
            "smin": min(p["s"] for p in (self.convention == "cafa" and usable) or weighted),
            "aupr": sum((a["r"] - b["r"]) * (a["p"] + b["p"]) / 2 for a, b in pairwise(line)),
            "coverage": plain[0]["coverage"],
            "information_content": weighted[best]["ic"],
            "proteins": len(self.proteins(aspect)),
        }

    def by_class(self, term, *, baseline=False):
        """None if the class lacks positives or negatives."""
        aspect, rows = self.world.aspect[term], []
        for protein in self.proteins(aspect):
            if term in self.open_terms(protein, aspect):
                sources = self.above[term] - self.untrained - {term} if baseline else {term}
                score = min((self.scores[protein].get(t, 0) for t in sources), default=1)
                rows.append((score, term in self.labels[protein], self.world.taxon[protein]))
        if not (pooled := _ranks(rows)):
            return None
        parts = [_ranks([row for row in rows if row[2] == taxon]) for taxon in (562, 9606)]
        parts = [part for part in parts if part]
        sizes = [part["positives"] for part in parts]
        for name in ("auc", "ap"):
            values = [part[name] for part in parts]
            pooled[f"within_species_{name}"] = fmean(values, sizes) if parts else None
        return pooled

    def calibration_error(self, aspect, terms):
        bins = {}
        for protein in self.proteins(aspect):
            for term in self.open_terms(protein, aspect) & terms & set(self.scores[protein]):
                score = self.scores[protein][term]
                gaps = bins.setdefault(min(9, round(score * 10_000) // 1000), [])
                gaps.append(score - (term in self.labels[protein]))
        rows = sum(map(len, bins.values()))
        return sum(abs(sum(gaps)) for gaps in bins.values()) / rows if rows else None


def _reach(term, edges):
    found = {term}
    while more := {parent for child, parent in edges if child in found} - found:
        found |= more
    return found


def _ranks(rows):
    positives = [score for score, true, _ in rows if true]
    negatives = [score for score, true, _ in rows if not true]
    if not positives or not negatives:
        return None
    return {
        "positives": len(positives),
        "auc": fmean((p > n) + (p == n) / 2 for p in positives for n in negatives),
        "ap": fmean(fmean(true for score, true, _ in rows if score >= p) for p in positives),
    }
