"""Move facts out of sentences"""

from alembic import op

revision = "0013"
down_revision = "0012"

# Imports, and the runs of the first release, had their facts only in the words of their setup.
_FACTS = r"""
UPDATE runs SET facts = (
    SELECT jsonb_build_object(
        'subject', CASE WHEN is_design THEN 'fpga' ELSE 'kem' END,
        'parameter_set', nullif(
            coalesce(nullif(setup->>'scheme', ''), split_part(implementation, '/', 1)), 'unknown'),
        'own_code', setup ? 'scheme' AND status <> 'imported',
        'level', coalesce(substring(setup->>'claimed_level' FROM '^[0-5]$')::int, 0),
        'notion', CASE WHEN is_design THEN NULL
            WHEN setup->>'security' ~ 'IND-CPA' THEN 'IND-CPA' ELSE 'IND-CCA2' END,
        'warning', coalesce(setup->>'security', ''),
        'sizes', CASE WHEN sizes IS NOT NULL THEN jsonb_build_object(
            'public_key', sizes[1], 'secret_key', sizes[2],
            'ciphertext', sizes[3], 'shared_secret', sizes[4]) END,
        'tuning', substring(setup->>'tuning' FROM '^(portable|tuned|upstream)$'),
        'avx512', coalesce(
            setup->>'vector_instructions' = 'AVX-512', setup->>'variant_flags' ~ '-mavx512', false),
        'timing', CASE setup->>'timing'
            WHEN 'quiet core cycles, calibrated and not counted' THEN 'calibrated'
            WHEN 'quiet core cycles, counted' THEN 'counted'
            WHEN 'core cycles, counted in shared moments too' THEN 'counted_with_noise'
            WHEN 'plain ticks' THEN 'ticks' END,
        'core', nullif(concat_ws(', ', setup->>'machine', setup->>'core_type'), ''))
    FROM (SELECT split_part(target, '-', 1) = 'fpga' AS is_design, regexp_match(
        setup->>'sizes', replace('^pk N, sk N, ct N, ss N$', 'N', '([1-9][0-9]{0,9})')
    )::bigint[] AS sizes) parts)
WHERE facts IS NULL OR facts = 'null'
"""
_PROFILES = """
UPDATE runs SET facts = facts || jsonb_build_object(
    'profile_samples', substring(setup->>'profile' FROM '^[0-9]{1,9}')::int)
WHERE setup->>'profile' ~ '^[1-9]'
"""
_FLAG = """
UPDATE runs SET checks = (
    SELECT jsonb_agg(CASE WHEN {holds} THEN one || '{{"{flag}": true}}' ELSE one END ORDER BY place)
    FROM jsonb_array_elements(checks) WITH ORDINALITY every(one, place))
WHERE EXISTS (SELECT FROM jsonb_array_elements(checks) one WHERE {holds})
"""
_FLAGS = {
    "partial": "one->>'name' = 'constant-time' AND NOT one ? 'partial' "
    "AND one->>'detail' ~ 'is not judged|statistical test'",
    "unusual": "one->>'name' = 'rejection' AND one->>'status' = 'passed' "
    "AND one->>'detail' ~ 'the code'",
}


def upgrade() -> None:
    op.execute(_FACTS)
    op.execute(_PROFILES)
    for flag, holds in _FLAGS.items():
        op.execute(_FLAG.format(flag=flag, holds=holds))
    op.alter_column("runs", "facts", nullable=False)
