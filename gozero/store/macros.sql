-- A term's row number, from its id, an id that it replaced, or its name.
CREATE MACRO stored.term_number(given) AS coalesce(
    (
        SELECT min(id) FROM stored.terms
        WHERE term IN (given, (SELECT term FROM stored.aliases WHERE alias = given)) OR name = given
    ),
    error('no live term has the id or name ' || given)
);

CREATE MACRO stored.accession(id) AS regexp_replace(id, '^(?:sp|tr)\|([^|\s]+)(?:\|.*)?$', '\1');

CREATE MACRO specific_terms(protein_id, min_score := 0.3) AS TABLE
WITH kept AS MATERIALIZED (
    SELECT s.term AS id, s.score
    FROM stored.scores s
    WHERE s.score >= min_score AND s.profile = (
        SELECT if(count(*) > 0, min(profile), error('the store has no protein ' || protein_id))
        FROM stored.proteins WHERE protein = stored.accession(protein_id)
    )
)
SELECT term, name, aspect, score, zero_shot
FROM kept JOIN stored.terms USING (id)
WHERE id NOT IN (
    SELECT a.ancestor FROM stored.ancestors a JOIN kept ON a.term = kept.id WHERE a.ancestor <> a.term
)
ORDER BY aspect, score DESC, term;

-- A stored term's ancestors are stored too, so neither of the next two needs a roll-up.
CREATE MACRO proteins_under(term_id, min_score := 0.3) AS TABLE
SELECT p.protein, p.taxon, s.score
FROM stored.scores s JOIN stored.proteins p USING (profile)
WHERE s.term = stored.term_number(term_id) AND s.score >= min_score
ORDER BY s.score DESC, p.protein;

CREATE MACRO slim(subset := 'goslim_generic', min_score := 0.3) AS TABLE
SELECT p.protein, t.term, t.name, t.aspect, s.score
FROM stored.scores s
JOIN stored.ontology t ON s.term = t.file_row_number::INTEGER
JOIN stored.proteins p USING (profile)
WHERE s.score >= min_score AND list_contains(t.subsets, if(
    EXISTS (FROM stored.ontology o WHERE list_contains(o.subsets, subset)),
    subset,
    error('the ontology has no subset ' || subset)
));

CREATE MACRO stored.log_choose(n, k) AS lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);

CREATE MACRO enrichment(protein_ids, min_score := 0.3, background := NULL) AS TABLE
WITH listed AS (SELECT stored.accession(unnest(protein_ids::VARCHAR[])) AS protein),
named AS (FROM listed UNION SELECT stored.accession(unnest(background::VARCHAR[]))),
profiles AS MATERIALIZED (
    SELECT profile, count(*) AS members, count(*) FILTER (protein IN (FROM listed)) AS chosen
    FROM stored.proteins
    WHERE profile IS NOT NULL AND (background IS NULL OR protein IN (FROM named)) AND (
        SELECT if(count(protein) = 0, true, error(
            'the store has no protein ' || min(protein) || '; it lacks ' || count(protein)
            || ' of these ids. Give ids as in the view proteins, or leave those out'
        ))
        FROM named ANTI JOIN stored.proteins USING (protein)
    )
    GROUP BY profile
),
sizes AS (
    SELECT
        if(sum(chosen) > 0, sum(chosen), error('none of these proteins has scores'))::BIGINT AS size,
        sum(members)::BIGINT AS background_size
    FROM profiles
),
counted AS (
    SELECT s.term AS id, sum(chosen)::BIGINT AS hits, sum(members)::BIGINT AS background_hits
    FROM stored.scores s JOIN profiles USING (profile)
    WHERE s.score >= min_score
    GROUP BY s.term
),
tested AS (
    SELECT *, if(hits = 0, 1, least(1, list_sum([
        exp(
            stored.log_choose(background_hits, k)
            + stored.log_choose(background_size - background_hits, size - k)
            - stored.log_choose(background_size, size)
        )
        FOR k IN generate_series(hits, least(size, background_hits))
    ]))) AS p_value
    FROM counted, sizes
),
scaled AS (
    SELECT *, p_value * count(*) OVER () / count(*) OVER (ORDER BY p_value) AS scaled FROM tested
),
adjusted AS (SELECT *, min(scaled) OVER (ORDER BY p_value DESC) AS fdr FROM scaled)
SELECT
    term, name, aspect, hits, size, background_hits, background_size,
    hits / size * background_size / background_hits AS fold, p_value, fdr
FROM adjusted JOIN stored.terms USING (id)
WHERE hits > 0
ORDER BY p_value, term;
