-- The schemas `a` and `b` hold the earlier and the later store. Proteins that have the same pair of
-- profiles are compared once.

-- Both ontologies' terms under one id. `a` and `b` are a term's indices there, if it is live.
CREATE TABLE terms AS
SELECT (row_number() OVER (ORDER BY term))::INTEGER AS id, term, x.file_row_number AS a,
    y.file_row_number AS b, coalesce(y.name, x.name) AS name, coalesce(y.aspect, x.aspect) AS aspect
FROM a.ontology x FULL JOIN b.ontology y USING (term);

CREATE TABLE members AS
SELECT protein, x.profile AS a, y.profile AS b, CASE
    WHEN x.protein IS NULL THEN 'new protein'
    WHEN y.protein IS NULL THEN 'removed protein'
    WHEN x.domains <> y.domains THEN 'other domains'
    WHEN x.sequence <> y.sequence THEN 'other sequence'
    WHEN x.taxon IS DISTINCT FROM y.taxon THEN 'other taxon'
END AS input
FROM a.proteins x FULL JOIN b.proteins y USING (protein);

CREATE TABLE pairs AS
SELECT (row_number() OVER ())::UINTEGER AS pair, a, b FROM (SELECT DISTINCT a, b FROM members);

CREATE TABLE scores AS
SELECT pair, id, before, after
FROM (
    SELECT pair, id, score AS before
    FROM a.scores s JOIN pairs p ON s.profile = p.a JOIN terms t ON s.term = t.a
) FULL JOIN (
    SELECT pair, id, score AS after
    FROM b.scores s JOIN pairs p ON s.profile = p.b JOIN terms t ON s.term = t.b
) USING (pair, id)
WHERE greatest(before, after) >= min_score();

CREATE TABLE moved AS
SELECT *, CASE
    WHEN coalesce(before, -1) < min_score() THEN 'gained'
    WHEN coalesce(after, -1) < min_score() THEN 'lost'
    WHEN round(abs(after - before), 9) >= min_change() THEN 'changed'
END AS change, coalesce(after, -1) > coalesce(before, -1) AS rose
FROM scores WHERE change IS NOT NULL;

-- The ids that the later ontology has merged into another term, or replaced by one.
CREATE TABLE successors AS
SELECT old.id, new.id AS successor, new.term AS name
FROM b.aliases x JOIN terms old ON x.alias = old.term JOIN terms new ON x.term = new.term;

-- The (term, ancestor) pairs that only one of the ontologies implies.
CREATE TABLE links AS
WITH old AS (
    SELECT t.id, u.id AS ancestor
    FROM a.ancestors x JOIN terms t ON x.term = t.a JOIN terms u ON x.ancestor = u.a
), new AS (
    SELECT t.id, u.id AS ancestor
    FROM b.ancestors x JOIN terms t ON x.term = t.b JOIN terms u ON x.ancestor = u.b
), inherited AS (
    SELECT s.id, ancestor FROM successors s JOIN new ON s.successor = new.id
)
SELECT *, true AS added FROM ((FROM new UNION FROM inherited) EXCEPT FROM old)
UNION ALL
SELECT *, false FROM (FROM old EXCEPT (FROM new UNION FROM inherited));

-- A new link explains a rise if the earlier scores would have risen along it, and a link that is
-- gone explains a fall if the later scores would have been held up by it. The last score of a term
-- that has become obsolete stands for its later one.
CREATE TABLE explained AS
WITH implications AS (
    SELECT pair, ancestor AS id, added AS rose, id AS source,
        if(added OR t.b IS NULL, before, after) AS implied
    FROM scores JOIN links USING (id) JOIN terms t USING (id)
    WHERE implied >= min_score()
)
SELECT pair, id, min(source) AS source
FROM implications JOIN moved USING (pair, id, rose)
WHERE change <> 'changed' OR round(implied - least(before, after), 9) >= min_change()
GROUP BY ALL;

CREATE VIEW reasons AS
SELECT protein, t.term, t.name, t.aspect, change, before, after, input, CASE
    WHEN t.a IS NULL THEN 'new term'
    WHEN t.b IS NULL THEN coalesce('replaced by ' || successors.name, 'obsolete term')
    WHEN rose THEN 'now implied by ' || s.term
    ELSE 'no longer implied by ' || s.term
END AS ontology
FROM moved
JOIN pairs p USING (pair)
JOIN members m ON p.a IS NOT DISTINCT FROM m.a AND p.b IS NOT DISTINCT FROM m.b
JOIN terms t USING (id)
LEFT JOIN successors USING (id)
LEFT JOIN explained USING (pair, id)
LEFT JOIN terms s ON source = s.id;

CREATE VIEW causes AS
SELECT protein, term, name, aspect, change,
    CASE WHEN input IS NOT NULL THEN 'input' WHEN ontology IS NOT NULL THEN 'ontology' ELSE 'model'
    END AS cause,
    before, after, coalesce(input, ontology, '') AS detail
FROM reasons;

CREATE VIEW changes AS FROM causes ORDER BY protein, term;

CREATE VIEW summary AS
SELECT change, cause, count(*) AS rows, count(DISTINCT protein) AS proteins,
    count(DISTINCT term) AS terms
FROM causes GROUP BY ALL ORDER BY ALL;
