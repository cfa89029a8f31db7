-- The schema `stored` has one view for each kind of file. It is not part of the interface.

CREATE VIEW terms AS
SELECT term, name, aspect, train_count, ic, ia, definition, subsets
FROM stored.ontology JOIN stored.statistics USING (file_row_number);

-- Nearly every query needs these columns, so they are read once.
CREATE TABLE stored.terms AS
SELECT file_row_number::INTEGER AS id, term, name, aspect, train_count = 0 AS zero_shot
FROM stored.ontology JOIN stored.statistics USING (file_row_number);

CREATE VIEW proteins AS SELECT protein, taxon, status, domains, homologs FROM stored.proteins;

CREATE VIEW predictions AS
SELECT p.protein, t.term, t.name, t.aspect, s.score, t.zero_shot, s.most_specific
FROM stored.scores s JOIN stored.terms t ON s.term = t.id JOIN stored.proteins p USING (profile);

CREATE VIEW ancestors AS
SELECT t.term, a.term AS ancestor
FROM stored.ancestors pair
JOIN stored.terms t ON pair.term = t.id
JOIN stored.terms a ON pair.ancestor = a.id;

CREATE VIEW rejected AS FROM stored.rejected;

CREATE VIEW runs AS
SELECT
    run ->> 'model_id' AS model_id,
    run ->> 'model_path' AS model_path,
    run ->> 'ontology_release' AS ontology_release,
    run ->> 'gozero_version' AS gozero_version,
    from_json(run -> 'inputs', '[{"path": "VARCHAR", "sha256": "VARCHAR"}]') AS inputs,
    run -> 'settings' AS settings,
    (run ->> 'started')::TIMESTAMP AS started,
    (run ->> 'finished')::TIMESTAMP AS finished,
    (run ->> '$.counts.proteins')::BIGINT AS proteins,
    (run ->> '$.counts.scored')::BIGINT AS scored,
    (run ->> '$.counts.predictions')::BIGINT AS predictions,
    (run ->> '$.counts.rejected')::BIGINT AS rejected,
    (run ->> '$.counts.unknown_domains')::BIGINT / nullif((run ->> '$.counts.domains')::BIGINT, 0)
        AS unknown_domain_share,
    (run -> 'unknown_taxa')::INTEGER[] AS unknown_taxa
FROM stored.run;
