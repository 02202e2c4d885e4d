"""The functions of `paddle._C_ops` and `paddle._legacy_C_ops` that draw and are not served."""

ALWAYS_DRAW = (
    # The legacy forms of operators that are served.
    *("bernoulli", "binomial", "dirichlet", "exponential", "exponential_", "multinomial"),
    *("gaussian_random", "gaussian_inplace_", "truncated_gaussian_random", "standard_gamma"),
    *("poisson", "randint", "randperm", "random_", "uniform_random", "uniform_random_inplace_"),
    # Paddle's own functions never call these.
    *("gaussian_inplace", "random", "uniform_inplace", "uniform_random_inplace"),
    *("gumbel_softmax", "uniform_random_batch_size_like"),
    # These may take a seed of their own, or the system's entropy.
    *("class_center_sample", "dpsgd", "nce", "pyramid_hash", "seed", "shuffle_batch"),
    *("graph_khop_sampler", "graph_sample_neighbors", "weighted_sample_neighbors"),
    *("tdm_sampler", "top_p_sampling"),
)

# Most of these draw only in training, and with a dropout.
MAY_DRAW = (
    *("dropout", "dropout_nd", "fractional_max_pool2d", "fractional_max_pool3d", "rrelu"),
    *("rnn", "cudnn_lstm", "memory_efficient_attention"),
    *("flash_attn", "flash_attn_qkvpacked", "flash_attn_unpadded", "flash_attn_varlen_qkvpacked"),
    *("flashmask_attention", "fused_attention", "fused_dot_product_attention"),
    *("fused_bias_dropout_residual_layer_norm", "fused_dropout_add", "fused_feedforward"),
    *("fused_multi_transformer", "fused_multi_transformer_"),
)
